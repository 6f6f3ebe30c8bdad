"""One model's live sources as a single stream of outcomes, in order of time.

Without the merge, a backlog of several files would leave count windows holding whichever file was
read last.
"""

from monitor.core.clocks import SKEW
from monitor.core.outcomes import NO_OUTCOMES, Outcomes
from monitor.ingest.decoder import Decoder
from monitor.ingest.merge import Lane, take_in_order
from monitor.ingest.sources import NO_SOURCES, Source, Stream


class _LiveLane(Lane):
    def __init__(self, stream: Stream) -> None:
        super().__init__()
        self.stream = stream
        self._found_at = 0.0

    def refill(self, decoder: Decoder, now: float) -> bool:
        """Read more, if the lane is empty and there is any."""
        if len(self.ahead):
            return False
        if not self.stream.behind:
            # Records without times take their place by when their whole backlog was found.
            self._found_at = now
        if rows := self.stream.poll():
            self.load(decoder.decode(rows), now + SKEW, self._found_at)
            self.has_more = self.stream.behind
        return rows is not None


class Intake:
    def __init__(self, sources: list[Source], decoder: Decoder) -> None:
        self._sources = sources
        self._decoder = decoder
        self._lanes: dict[Stream, _LiveLane] = {}

    def poll(self, now: float) -> Outcomes | None:
        """The next outcomes, though perhaps none are ready yet. None if there was nothing to do."""
        # A stream ends only after a poll has found it empty, so its lane is empty too.
        self._lanes = {
            stream: self._lanes.get(stream) or _LiveLane(stream)
            for source in self._sources
            for stream in source.streams()
        }
        lanes = self._lanes.values()
        read = [lane for lane in lanes if lane.refill(self._decoder, now)]
        if any(lane.has_more and not len(lane.ahead) for lane in read):
            return NO_OUTCOMES  # All that it read was rejected, and what follows may come first.
        outcomes = take_in_order(lanes)
        return outcomes if read or len(outcomes) else None

    @property
    def behind(self) -> bool:
        return any(lane.stream.behind or len(lane.ahead) for lane in self._lanes.values())

    def notices(self) -> list[str]:
        notices = [notice for source in self._sources for notice in source.notices()]
        return notices if self._sources else [NO_SOURCES]

    def close(self) -> None:
        for source in self._sources:
            source.close()
