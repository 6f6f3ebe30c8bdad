"""Every key of the config. The type here, not the look in the file, decides how a value is read."""

import math
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from msgspec import Struct, field, structs

from monitor.config import scalars
from monitor.config.scalars import Address, Secret
from monitor.core import spans
from monitor.core.arguments import segment_names
from monitor.core.classes import MAX_CLASSES, Classes
from monitor.core.figures import Average, Figure, choose_figure
from monitor.core.intervals import trials_to_be_sure
from monitor.core.messages import InputError, quote
from monitor.core.scale import Scale
from monitor.core.segments import MAX_VALUES
from monitor.core.tally import DEFAULT_MIN_RECALLS
from monitor.core.vocabulary import Vocabulary
from monitor.core.windows import DEFAULT_WINDOWS, HalfLife, Last

Beta: TypeAlias = Annotated[float, scalars.beta]
Duration: TypeAlias = Annotated[spans.Span, scalars.duration]
Format: TypeAlias = Literal["jsonl", "json", "csv", "tsv", "parquet", "sagemaker"]
LabelName: TypeAlias = Annotated[str, scalars.label_name]
Name: TypeAlias = Annotated[str, scalars.name]
Number: TypeAlias = Annotated[float, scalars.number]
Share: TypeAlias = Annotated[float, scalars.share]
Span: TypeAlias = Annotated[spans.Span, spans.parse_span]
Whole: TypeAlias = Annotated[int, scalars.whole_number]

STANDARD_INPUT = Path("-")
HTTP = "http"
"""What a silence rule calls the source of records that are sent to us."""
KEY = "$key"
"""As the field of the id, a Kafka message's key."""


def origin_of(path: Path) -> str:
    return "<stdin>" if path == STANDARD_INPUT else str(path)


class Fields(Struct, frozen=True, kw_only=True):
    """The field of a record that plays each role. The empty text says that none does."""

    id: str | None = None
    time: str | None = None
    prediction: str | None = None
    score: str | None = None
    label: str | None = None
    weight: str | None = None

    def named(self) -> dict[str, str]:
        return {role: name for role, name in structs.asdict(self).items() if name is not None}

    def under(self, other: "Fields") -> "Fields":
        """These fields, except where the other names its own."""
        return Fields(**self.named() | other.named())

    def by_role(self) -> dict[str, str]:
        """The field of each role that has one, with the defaults filled in."""
        named = self.named()
        taken = {"weight", *(name.strip().casefold() for name in named.values())}
        defaults = {role: role for role in self.__struct_fields__ if role not in taken}
        return {role: name for role, name in (defaults | named).items() if name}


class Reading(Struct, frozen=True, kw_only=True):
    """How records are read. A model sets these for all its sources, and a source for itself."""

    fields: Fields = Fields()
    format: Format | None = None
    encoding: Annotated[str, scalars.encoding] | None = None
    decimal: Literal[".", ","] | None = None
    time_format: Annotated[str, scalars.time_format] | None = None
    timezone: Annotated[tzinfo, scalars.zone] | None = None

    def under(self, other: "Reading") -> "Reading":
        """These settings, except where the other has its own."""
        settings = {
            key: getattr(other, key) or getattr(self, key) for key in Reading.__struct_fields__
        }
        return structs.replace(Reading(**settings), fields=self.fields.under(other.fields))


class Kafka(Struct, frozen=True, kw_only=True):
    brokers: list[Name]
    topic: Annotated[str, scalars.topic]
    options: dict[Name, Secret] = field(default_factory=dict)

    @property
    def starts_at_end(self) -> bool:
        start = self.options.get("auto.offset.reset", Secret("earliest")).reveal()
        if start not in (at_end := {"earliest": False, "latest": True}):
            raise InputError(f"auto.offset.reset must be earliest or latest, not {quote(start)}")
        return at_end[start]


class Source(Reading, frozen=True, kw_only=True):
    file: Path | None = None
    kafka: Kafka | None = None
    name: Name | None = None
    where: dict[Name, list[str]] = field(default_factory=dict)
    set: dict[Name, str] = field(default_factory=dict)

    @property
    def place(self) -> Path | Kafka:
        match self.file, self.kafka:
            case (Path() as place, None) | (None, Kafka() as place):
                return place
        raise InputError("give either `file` or `kafka`")

    @property
    def origin(self) -> str:
        return self.place.topic if isinstance(self.place, Kafka) else origin_of(self.place)

    @property
    def title(self) -> str:
        return self.name or self.origin


class Labels(Struct, frozen=True, kw_only=True):
    wait: Duration | None = None
    missing: str | None = None

    @property
    def wait_for(self) -> spans.Span:
        return self.wait or spans.parse_span("30d")


class Window(Struct, frozen=True, kw_only=True):
    last: Annotated[Last, Last] | None = None
    half_life: Annotated[HalfLife, HalfLife] | None = None

    def spec(self) -> Last | HalfLife:
        match self.last, self.half_life:
            case (Last() as spec, None) | (None, HalfLife() as spec):
                return spec
        raise InputError("give either `last` or `half_life`")


class Rule(Struct, frozen=True, kw_only=True):
    name: Name
    metric: str = ""
    beta: Beta | None = None
    class_: str | None = field(name="class", default=None)
    average: Average | None = None
    where: dict[Name, str] = field(default_factory=dict)
    each: Name | None = None
    window: str = ""
    below: Number | None = None
    above: Number | None = None
    resolve_at: Number | None = None
    for_: Span = field(name="for", default=spans.parse_span(0))
    min_support: Whole = 30
    confidence: Annotated[float, scalars.confidence] | None = None
    drops_by: Number | None = None
    baseline: Number | None = None
    false_alarm_every: Span | None = None
    silent: Literal["predictions", "labels"] | None = None
    source: str | None = None
    no_data_after: Duration | None = None
    retire_after: Duration | None = None
    labels: dict[LabelName, str] = field(default_factory=dict)
    annotations: dict[LabelName, str] = field(default_factory=dict)

    @property
    def kind(self) -> Literal["threshold", "drop", "silence"]:
        return "silence" if self.silent else "threshold" if self.drops_by is None else "drop"

    @property
    def segment(self) -> str | None:
        """The segment that it is narrowed by, to one value or to each."""
        return next(iter(self.where), None if self.each == "class" else self.each)

    @property
    def each_label(self) -> str | None:
        """The name of the label that says which value an alert is for."""
        return self.each and scalars.as_label_name(self.each)

    def confidence_in(self, figure: Figure) -> float:
        """0 for none. With many values to go wrong by chance, some is the default."""
        usual = self.each is not None and self.kind == "threshold" and figure.is_proportion
        return 0.95 * usual if self.confidence is None else self.confidence

    def least_trials(self, figure: Figure) -> float:
        """With fewer, a threshold rule cannot fire."""
        if not (confidence := self.confidence_in(figure)):
            return self.min_support
        margin = self.limit() if self.side == "below" else 1 - self.limit()
        return max(self.min_support, math.floor(trials_to_be_sure(margin, confidence)) + 1)

    def figure(self, classes: Classes) -> Figure:
        return choose_figure(self.metric, classes, self.beta, self.class_, self.average)

    @property
    def side(self) -> Literal["below", "above"]:
        return "above" if self.below is None else "below"

    def limit(self) -> float:
        match self.below, self.above:
            case (float() as limit, None) | (None, float() as limit):
                return limit
        raise InputError("give either `below` or `above`")


class Model(Reading, frozen=True, kw_only=True):
    positive: str | None = None
    classes: list[str] | dict[str, list[str]] | None = None
    max_classes: Whole = MAX_CLASSES
    threshold: Number | None = None
    score_range: list[Number] | None = None
    betas: list[Beta] = field(default_factory=lambda: [1.0])
    min_recalls: list[Share] = field(default_factory=lambda: list(DEFAULT_MIN_RECALLS))
    segments: list[Name] = field(default_factory=list)
    max_segment_values: Whole = MAX_VALUES
    windows: dict[Name, Window] | None = None
    labels: Labels = Labels()
    sources: list[Source] = field(default_factory=list)
    alerts: list[Rule] = field(default_factory=list)
    no_data_after: Duration = spans.parse_span("1d")
    retire_after: Duration = spans.parse_span("7d")

    def new_classes(self) -> Classes:
        return Classes(self.positive, self.classes, self.max_classes)

    def new_vocabulary(self) -> Vocabulary:
        scale = Scale.of(self.score_range, self.threshold)
        vocabulary = Vocabulary(self.new_classes(), scale, self.max_segment_values)
        for name in segment_names(self.segments):
            own = [r.retire_after or self.retire_after for r in self.alerts if r.segment == name]
            vocabulary.open_segments([name], max(span.size for span in own or [self.retire_after]))
        return vocabulary

    def watched_sources(self) -> dict[str, int]:
        """Those that a silence rule names, each with the code that its records carry."""
        names = sorted({rule.source for rule in self.alerts if rule.source})
        return {name: code for code, name in enumerate(names, 1)}

    def window_specs(self) -> dict[str, Last | HalfLife]:
        if self.windows is None:
            return DEFAULT_WINDOWS
        return {name: window.spec() for name, window in self.windows.items()}


class Notifier(Struct, frozen=True, kw_only=True):
    alertmanager: Secret | None = None
    webhook: Secret | None = None
    slack: Secret | None = None
    match: dict[LabelName, list[str]] = field(default_factory=dict)
    repeat_every: Duration | None = None

    def target(self) -> tuple[str, Secret]:
        """Its kind and its URL."""
        urls = {kind: getattr(self, kind) for kind in ("alertmanager", "webhook", "slack")}
        if len(given := [pair for pair in urls.items() if pair[1]]) != 1:
            raise InputError("give one of `alertmanager`, `webhook` and `slack`")
        return given[0]


class Config(Struct, frozen=True, kw_only=True):
    listen: Annotated[Address, scalars.address] = Address("127.0.0.1", 19310)
    state: Path | None = None
    token: Secret | None = None
    max_body_mib: Whole = 64
    evaluate_every: Span = spans.parse_span("10s")
    external_url: Annotated[str, scalars.url] | None = None
    notify: list[Notifier] = field(default_factory=list)
    models: dict[Name, Model]
