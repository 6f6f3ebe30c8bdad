"""The run loop: poll the sources and answer HTTP, on one thread, until told to stop."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Awaitable, Callable, Iterable

from aiohttp import web

from monitor.config.scalars import Address
from monitor.core.messages import InputError
from monitor.service.http import make_app
from monitor.service.log import logger
from monitor.service.pipelines import Pipelines

_IDLE_WAIT = 0.1
# Enough for a request to be accepted, read and answered between two blocks of a backlog.
_BUSY_WAIT = 0.001


async def _poll(pipelines: Pipelines) -> None:
    while True:
        await asyncio.sleep(_BUSY_WAIT if pipelines.poll() else _IDLE_WAIT)


async def _signalled(stops: Iterable[signal.Signals]) -> None:
    stop = asyncio.Event()
    for number in stops:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await stop.wait()


async def _listen(runner: web.AppRunner, address: Address) -> Address:
    try:
        await web.TCPSite(runner, address.host, address.port).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        raise InputError(
            f"Cannot listen on {address}: {cause}. Choose another address with --listen."
        ) from None
    return Address(*runner.addresses[0][:2])


async def serve(
    pipelines: Pipelines,
    address: Address,
    alongside: Callable[[Address], Awaitable[None]] | None = None,
) -> None:
    """Run until SIGTERM or Ctrl-C, or until `alongside` returns."""
    runner = web.AppRunner(make_app(pipelines), access_log=None, shutdown_timeout=2)
    await runner.setup()
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(pipelines.close)
        stack.push_async_callback(runner.cleanup)
        address = await _listen(runner, address)
        stops = [signal.SIGTERM, signal.SIGINT]
        if alongside:  # It draws on a terminal, and ends with it.
            stops.append(signal.SIGHUP)
        else:
            # Scripts that rotate logs send it as a matter of course, and the counts would be lost.
            ignored = "ignoring SIGHUP: restart the service to change its config"
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, logger.warning, ignored)
        jobs = [_signalled(stops), _poll(pipelines), *([alongside(address)] if alongside else [])]
        tasks = [asyncio.ensure_future(job) for job in jobs]
        logger.info("serving http://%s/metrics and http://%s/api/v1/report", address, address)
        done, running = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in running:
            task.cancel()
        await asyncio.wait(running)
        for task in done:
            task.result()
    logger.info("stopped")
