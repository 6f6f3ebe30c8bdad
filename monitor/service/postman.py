"""Sending what the outbox has, beside the counting and never in its way."""

import asyncio

from monitor.notify.sending import Failure, send
from monitor.notify.targets import Target
from monitor.service.clock import lead_of
from monitor.service.pipelines import Pipelines

_LAST_WAIT = 3


class Postman:
    def __init__(self, pipelines: Pipelines) -> None:
        self._outbox, self._wall = pipelines.outbox, pipelines.wall
        self._rounds: dict[asyncio.Task[Failure | None], Target] = {}

    def collect(self) -> None:
        """Tell the outbox how each finished delivery went."""
        for task in [task for task in self._rounds if task.done()]:
            self._outbox.done(self._rounds.pop(task), task.result(), self._wall())

    def set_out(self) -> None:
        for target, body in self._outbox.due(self._wall(), lead_of(self._wall)):
            self._rounds[asyncio.create_task(send(target, body))] = target

    async def finish(self) -> None:
        """A letter that is cut off in the post would be sent again after the restart."""
        if self._rounds:
            await asyncio.wait(self._rounds, timeout=_LAST_WAIT)
        self.collect()
        for task in self._rounds:
            task.cancel()
