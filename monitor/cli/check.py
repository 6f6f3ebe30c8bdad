"""`monitor check`."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.terminal import plain_errors, warn


@plain_errors
def check(config: Annotated[Path, typer.Argument(help="The YAML config.")]) -> None:
    """Check a config, listing every error in it, and say what its alerts will do."""
    from monitor.alerts.threshold import describe
    from monitor.config import load
    from monitor.config.schema import STANDARD_INPUT
    from monitor.ingest.sources import troubles_of

    models = load(config).models
    print(f"{config} is valid.")
    for name, model in models.items():
        print(f"\nmodel {name}")
        for source in model.sources:
            print(f"  reads {'standard input' if source.file == STANDARD_INPUT else source.file}")
        for trouble in troubles_of(model):
            warn(f"note: {trouble}")
        for window, spec in model.window_specs().items():
            print(f"  window {window}: {spec}")
        classes = model.new_classes()
        for rule in model.alerts:
            print(f"  alert {rule.name} fires when {describe(rule, classes)}")
