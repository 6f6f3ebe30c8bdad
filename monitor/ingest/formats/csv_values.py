"""Reading names, numbers and times from columns of CSV text."""

import contextlib
import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from monitor.core.columns import Problems, Values
from monitor.core.messages import AmbiguousError, quote
from monitor.ingest.formats.arrow import to_values
from monitor.ingest.formats.bytes import NOT_UTF8

_GAPS = {"", "na", "n/a", "#n/a", "<na>", "null", "none", "nat", "\\n"}
_DECIMAL_COMMA = re.compile(r"\s*-?(0,\d+|\d+,0{1,2})\s*")
_EITHER = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    ".": re.compile(r"-?(\d*|[1-9]\d{0,2}([, ']\d{3})+)(\.\d+)?([eE][+-]?\d+)?"),
    ",": re.compile(r"-?(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?([eE][+-]?\d+)?"),
}


def read_name(text: str | None) -> str | None:
    """A class or a segment value."""
    if text and "\ufffd" in text:
        raise AmbiguousError(f"{quote(text)} {NOT_UTF8}")
    return text.replace(",", ".") if text and _DECIMAL_COMMA.fullmatch(text) else text


def _texts(column: Any) -> list[str | None]:
    plain = (" ".join((text or "").split()) for text in column.to_pylist())
    return [None if text.lower() in _GAPS else text for text in plain]


class Numbers:
    """Reads one column. Its first number with a clear decimal mark says how to take 1,234."""

    def __init__(self, decimal: str | None, delimiter: str) -> None:
        self._fixed = decimal is not None
        self._decimal = decimal
        # Semicolons are what spreadsheets use where the comma is the decimal mark.
        self._comma_likely = delimiter == ";"

    def read(self, column: Any) -> tuple[Values, Problems]:
        with contextlib.suppress(pa.ArrowInvalid):
            if self._decimal != ",":
                return to_values(column.cast(pa.float64())), {}
            if not pc.any(pc.match_substring(column, ".")).as_py():
                pointed = pc.replace_substring(column, ",", ".")
                return to_values(pointed.cast(pa.float64())), {}
        texts = _texts(column)
        self._decimal = self._decimal or next(filter(None, map(_decimal_of, texts)), None)
        values: list[Any] = []
        problems: Problems = {}
        for row, text in enumerate(texts):
            try:
                values.append(text and self._number(text))
            except AmbiguousError as error:
                values.append(None)
                problems[row] = error
        return values, problems

    def _number(self, text: str) -> float | str:
        """The number, or else the text, for the role's own parser to judge."""
        digits = text.removesuffix("%").rstrip()
        decimal = self._decimal if self._fixed else _decimal_of(digits) or self._decimal
        if decimal is None and _EITHER.fullmatch(digits) and "," in digits:
            if not self._comma_likely:
                raise AmbiguousError(
                    f"the comma in {quote(text)} could mark decimals or thousands. "
                    'Give the decimal mark, "," or ".", with `decimal` or --decimal'
                )
            decimal = ","
        decimal = decimal or "."
        if not _GROUPED[decimal].fullmatch(digits) or not re.search(r"\d", digits):
            return text
        number = re.sub(rf"[^\deE+\-{decimal}]", "", digits).replace(",", ".")
        return float(number) if digits == text else round(float(number) / 100, 15)


def _decimal_of(text: str | None) -> str | None:
    """The decimal mark with which alone this text is a number."""
    text = (text or "").removesuffix("%").rstrip()
    marks = [mark for mark, pattern in _GROUPED.items() if pattern.fullmatch(text)]
    return marks[0] if len(marks) == 1 else None


def read_times(column: Any, has_format: bool) -> Values:
    """Epoch times and ISO 8601 are read at once. The rest is left as text."""
    first = (column.drop_null()[:1].to_pylist() or [""])[0]
    with contextlib.suppress(pa.ArrowInvalid):
        if not has_format:
            kind = pa.float64()
            if first[4:5] == "-":
                kind = pa.timestamp("ns", "UTC" if re.search(r"[Z+-]", first[10:]) else None)
            return to_values(column.cast(kind))
    return [text and re.sub(r"^(\d+),(\d+)$", r"\1.\2", text) for text in _texts(column)]
