"""`monitor replay`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from monitor.cli.terminal import plain_errors, warn


def _field(role: str, default: str = "") -> Any:
    text = f"The field that holds the {role}. Default: {default or role}."
    return typer.Option(metavar="FIELD", help=text, rich_help_panel="Fields")


@plain_errors
def replay(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help='JSON Lines files, or "-". Default: the sources in the config.'),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="A YAML config, for its windows and alerts.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of the config's models.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the whole report as JSON.")] = False,
    fail_on_alert: Annotated[
        bool, typer.Option("--fail-on-alert", help="Exit with status 1 if an alert fired.")
    ] = False,
    label: Annotated[str | None, _field("label")] = None,
    prediction: Annotated[str | None, _field("prediction")] = None,
    id: Annotated[str | None, _field("id")] = None,
    time: Annotated[str | None, _field("time")] = None,
    weight: Annotated[str | None, _field("weight", "none")] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class behind the headline figures.")
    ] = None,
    beta: Annotated[
        list[float] | None, typer.Option(metavar="B", help="Report this F-beta. Can be repeated.")
    ] = None,
) -> None:
    """Print a classification report of past records, and the alerts that would have fired."""
    import msgspec

    from monitor.cli.replay_output import Rejections, progress_bar, render_replay
    from monitor.config import load
    from monitor.config.overrides import DEFAULT, choose_models, override
    from monitor.config.schema import Fields
    from monitor.replay import replay as replay_model

    settings = DEFAULT if config is None else load(config)
    fields = Fields(id=id, time=time, prediction=prediction, label=label, weight=weight)
    changes = {"positive": positive, "betas": beta}
    reports = {}
    models = choose_models(settings, model, files or [])
    for name, chosen in models.items():
        chosen = override(chosen, files or [], fields, changes)
        with Rejections() as rejections, progress_bar(chosen) as progress:
            reports[name] = replay_model(chosen, settings.evaluate_every, rejections.add, progress)
    if json:
        sys.stdout.buffer.write(
            msgspec.json.format(msgspec.json.encode({"models": reports})) + b"\n"
        )
    else:
        print(
            "\n\n\n".join(
                render_replay(name, models[name], report) for name, report in reports.items()
            )
        )
    sys.stdout.flush()
    for report in reports.values():
        for notice in report["notices"]:
            warn(f"note: {notice}")
    if fail_on_alert and any(report["timeline"] for report in reports.values()):
        raise typer.Exit(1)
