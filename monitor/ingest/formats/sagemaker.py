"""SageMaker's JSON Lines. A line may hold several instances, which all keep its number."""

import codecs

from monitor.core.messages import InputError
from monitor.ingest.formats.json import Json
from monitor.ingest.formats.lines import Lines
from monitor.ingest.formats.memo import Memo
from monitor.ingest.formats.paths import paths_in
from monitor.ingest.layout import Layout
from monitor.ingest.rows import Rejection, Rows
from monitor.ingest.servers.outputs import Outputs
from monitor.ingest.servers.sagemaker import Events


class SageMaker(Json):
    def __init__(self, origin: str, layout: Layout, memo: Memo) -> None:
        self._events = Events(outputs := Outputs(layout))
        names = [wanted.field for wanted in outputs.layout.wanted]
        super().__init__(origin, outputs.layout, False, Memo(memo.line or 1, names))

    def rows(self, lines: Lines) -> Rows:
        rejected = lines.rejections(self._origin)
        records, counts, records_of = [], [0] * len(lines), self._events.records_of
        for place, line in enumerate(lines.text.split(b"\n")[:-1]):
            try:
                records += (own := records_of(line.removeprefix(codecs.BOM_UTF8)))
                counts[place] = len(own)
            except InputError as error:
                if line.removeprefix(codecs.BOM_UTF8).strip():
                    number = int(lines.numbers[place])
                    rejected.append(Rejection(self._origin, number, "malformed", str(error)))
        picked, numbers = self._picker.pick_all(records), lines.numbers.repeat(counts)
        return self._rows(picked, numbers, rejected, lambda row: [*paths_in(records[row])])
