"""Changing a config from the command line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from monitor.config.checks import check_fields
from monitor.config.schema import Config, Fields, Model, Source
from monitor.core.messages import InputError, listing, quote, suggest

DEFAULT = Config(models={"default": Model()})


def choose_models(config: Config, name: str | None, files: list[Path]) -> dict[str, Model]:
    """The models to replay: one for the files given, or else each that has sources."""
    models = config.models
    if name is not None:
        if name not in models:
            raise InputError(f"There is no model {quote(name)}. {suggest(name, models)}")
        models = {name: models[name]}
    if files and len(models) > 1:
        raise InputError(f"Say with --model whose records these are: {listing(models)}.")
    if not files and not (models := {n: model for n, model in models.items() if model.sources}):
        raise InputError("Give a FILE to replay, or a --config whose model has sources.")
    return models


def override(model: Model, files: list[Path], fields: Fields, settings: Mapping[str, Any]) -> Model:
    """The model with these files as its sources, and every setting that is not None."""
    sources = [_source_for(file, model) for file in files] or model.sources
    sources = [replace(source, fields=source.fields.under(fields)) for source in sources]
    for source in sources:
        check_fields(model.fields.under(source.fields))
    given = {key: value for key, value in settings.items() if value is not None}
    return replace(model, sources=sources, **given)


def _source_for(file: Path, model: Model) -> Source:
    """A file is read as the source that matches it would read it, or else as the only source."""
    matching = [
        source for source in model.sources if file.resolve().match(str(source.file.resolve()))
    ]
    like = matching or model.sources[: len(model.sources) == 1]
    return replace(like[0], file=file) if like else Source(file=file)
