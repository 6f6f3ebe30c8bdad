"""`monitor replay`."""

import gc
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from monitor.cli.terminal import plain_errors, warn


def _option(panel: str, metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


def _field(role: str, default: str = "") -> Any:
    return _option("Fields", "FIELD", f"Holds the {role}. Default: {default or role}.", f"--{role}")


@plain_errors
def replay(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            help='CSV, TSV, JSON Lines, JSON or Parquet files, or "-". '
            "Default: the sources in the config."
        ),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="A YAML config, for its windows and alerts.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of the config's models.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the whole report as JSON.")] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Also write the page, as one HTML file.")
    ] = None,
    fail_on_alert: Annotated[
        bool, typer.Option("--fail-on-alert", help="Exit with status 1 if an alert fired.")
    ] = False,
    label: Annotated[str | None, _field("label")] = None,
    prediction: Annotated[str | None, _field("prediction")] = None,
    score: Annotated[str | None, _field("score")] = None,
    id: Annotated[str | None, _field("id")] = None,
    time: Annotated[str | None, _field("time")] = None,
    weight: Annotated[str | None, _field("weight", "none")] = None,
    positive: Annotated[
        str | None, _option("Figures", "CLASS", "The class behind the headline figures.")
    ] = None,
    classes: Annotated[
        list[str] | None,
        _option(
            "Figures",
            "NAME=ALIAS",
            "Declare a class, and any aliases. Repeat it for each.",
            "--class",
        ),
    ] = None,
    threshold: Annotated[
        float | None, _option("Figures", "T", "Scores from here up are positive. Default: 0.5.")
    ] = None,
    score_range: Annotated[
        tuple[float, float] | None,
        _option("Figures", "LOW HIGH", "The range of scores. Default: 0 1."),
    ] = None,
    beta: Annotated[
        list[float] | None, _option("Figures", "B", "Report this F-beta. Repeatable.")
    ] = None,
    min_recall: Annotated[
        list[float] | None,
        _option("Figures", "R", "Report the best precision with this recall. Repeatable."),
    ] = None,
    segment: Annotated[
        list[str] | None,
        _option("Figures", "FIELD", "Report each value of this field. Repeatable."),
    ] = None,
    where: Annotated[
        list[str] | None, _option("Reading", "FIELD=VALUE", "Keep only these records. Repeatable.")
    ] = None,
    format: Annotated[
        str | None,
        _option(
            "Reading", "NAME", "csv, tsv, jsonl, json, parquet or sagemaker. Default: by extension."
        ),
    ] = None,
    encoding: Annotated[
        str | None, _option("Reading", "NAME", "The text encoding. Default: utf-8.")
    ] = None,
    decimal: Annotated[
        str | None, _option("Reading", "MARK", 'The decimal mark in CSV: "." or ",".')
    ] = None,
    time_format: Annotated[
        str | None, _option("Reading", "FORMAT", 'Such as "%d/%m/%Y %H:%M".')
    ] = None,
    timezone: Annotated[
        str | None, _option("Reading", "ZONE", "The zone of times that name none. Default: UTC.")
    ] = None,
) -> None:
    """Print a classification report of past records, and the alerts that would have fired."""
    gc.set_threshold(50_000)  # Imports and batches make many objects, and few cycles.

    import msgspec

    from monitor.cli.replay_output import Rejections, progress_bar, render_replay
    from monitor.config import load
    from monitor.config.overrides import DEFAULT, by_name, choose_models, override, reading_options
    from monitor.config.schema import Fields
    from monitor.replay import expand
    from monitor.replay import replay as replay_model

    settings = DEFAULT if config is None else load(config)
    reading = reading_options(
        Fields(id=id, time=time, prediction=prediction, score=score, label=label, weight=weight),
        format=format,
        encoding=encoding,
        decimal=decimal,
        time_format=time_format,
        timezone=timezone,
    )
    changes = {
        "positive": positive,
        "classes": by_name(classes),
        "threshold": threshold,
        "score_range": score_range,
        "betas": beta,
        "min_recalls": min_recall,
        "segments": segment,
    }
    models = {
        name: override(chosen, files or [], reading, by_name(where), changes)
        for name, chosen in choose_models(settings, model, files or []).items()
    }
    if html:
        from monitor.cli.replay_page import refuse_to_overwrite, views_of, write_page

        refuse_to_overwrite(html, (path for m in models.values() for path, _ in expand(m)))
    every, reports, views = settings.evaluate_every, {}, {}
    for name, chosen in models.items():
        with Rejections() as rejections, progress_bar(chosen) as progress:
            replayed = replay_model(chosen, every, rejections.add, progress, drawn=bool(html))
        reports[name] = replayed.report
        if html:
            views[name] = views_of(name, replayed, rejections.shown)
    if json:
        sys.stdout.buffer.write(
            msgspec.json.format(msgspec.json.encode({"models": reports})) + b"\n"
        )
    else:
        print("\n\n\n".join(render_replay(name, models[name], reports[name]) for name in models))
    sys.stdout.flush()
    for report in reports.values():
        for notice in report["notices"]:
            warn(f"note: {notice}")
    if html:
        write_page(html, views)
    if fail_on_alert and any(report["timeline"] for report in reports.values()):
        raise typer.Exit(1)
