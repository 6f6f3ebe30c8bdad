"""Reading the weight of an outcome."""

from typing import Any

from monitor.core.arrays import Floats
from monitor.core.columns import Problems, Values, is_blank, parse_numbers
from monitor.core.messages import InputError, quote

# MCC multiplies sums of weights together, and the product must stay finite.
MAX_WEIGHT = 1e100


def parse_weight(value: Any, blank: float = 1.0) -> float:
    """A number from 0 up, or `blank` for null and empty text."""
    try:
        weight = float(value)
    except (TypeError, ValueError, OverflowError):
        if is_blank(value):
            return blank
        raise InputError(f"{quote(value)} is not a number") from None
    if not 0.0 <= weight <= MAX_WEIGHT:
        raise InputError(f"{weight} is not between 0 and {MAX_WEIGHT}")
    return weight


def parse_weights(values: Values, blank: float = 1.0) -> tuple[Floats, Problems]:
    return parse_numbers(
        values, lambda value: parse_weight(value, blank), lambda w: (w >= 0) & (w <= MAX_WEIGHT)
    )
