"""Reading the weight of an outcome."""

from typing import Any

from monitor.core.arrays import Floats
from monitor.core.columns import Problems, Values, number_or_none, parse_numbers
from monitor.core.messages import InputError

# MCC multiplies sums of weights together, and the product must stay finite.
MAX_WEIGHT = 1e100


def parse_weight(value: Any, blank: float = 1.0) -> float:
    """A number from 0 up, or `blank` for null and empty text."""
    if (weight := number_or_none(value)) is None:
        return blank
    if not 0.0 <= weight <= MAX_WEIGHT:
        raise InputError(f"{weight} is not between 0 and {MAX_WEIGHT}")
    return weight


def parse_weights(values: Values, blank: float = 1.0) -> tuple[Floats, Problems]:
    return parse_numbers(
        values, lambda value: parse_weight(value, blank), lambda w: (w >= 0) & (w <= MAX_WEIGHT)
    )
