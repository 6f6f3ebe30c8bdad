"""The `monitor` command. Each subcommand loads what it needs only when it runs."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from monitor.cli.check import check
from monitor.cli.demo import demo
from monitor.cli.replay import replay
from monitor.cli.run import run
from monitor.cli.schema import schema

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (demo, run, replay, check, schema):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("classifier-monitor"))
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Live precision, recall and F-beta for a stream of predictions."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # No matrix here is large, and NumPy's idle threads would spin for a tenth of a second.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Freeing one large block makes glibc keep freed memory, in place of returning each batch's
    # arrays to the system and faulting them back in. That is a tenth of a replay's time.
    bytes(30 << 20)
    atexit.register(gc.freeze)  # It spares the exit a search of every object for cycles.
