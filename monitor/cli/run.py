"""`monitor run`."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.terminal import (
    Listen,
    choose_address,
    log_to_standard_error,
    plain_errors,
    stop_quietly_on_signals,
)


@plain_errors
def run(
    config: Annotated[Path, typer.Argument(help="The YAML config.")], listen: Listen = None
) -> None:
    """Follow the config's sources, serve the gauges and evaluate the alerts, until stopped."""
    stop_quietly_on_signals()
    import asyncio

    from monitor.config import load
    from monitor.service.clock import SteadyClock
    from monitor.service.loop import serve
    from monitor.service.pipelines import Pipelines

    settings = load(config)
    address = choose_address(listen, settings.listen)
    log_to_standard_error()
    asyncio.run(serve(Pipelines(settings, SteadyClock()), address))
