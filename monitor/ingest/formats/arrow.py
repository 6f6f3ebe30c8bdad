"""From Arrow arrays to the columns that the decoder reads.

Arrow's own conversions to and from NumPy import pandas, which takes longer than reading most files.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from monitor.core.arrays import Mask
from monitor.core.columns import Column, Values, factorize
from monitor.core.times import seconds_of


def _numpy(array: Any, kind: Any) -> Any:
    return np.frombuffer(array.buffers()[1] or b"", kind)[array.offset :][: len(array)]


def _valid(array: Any) -> Any:
    return _numpy(array.is_valid().cast(pa.uint8()), np.uint8) > 0


def from_mask(mask: Mask) -> Any:
    bits = pa.py_buffer(np.packbits(mask, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, bits])


def to_column(array: Any) -> Column[Any]:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()  # Its dictionary may hold values that no row uses.
    if pa.types.is_float32(array.type):
        array = array.cast(pa.string())  # So that 0.1 is not named 0.10000000149011612.
    if pa.types.is_nested(array.type) or pa.types.is_null(array.type):
        return factorize(array.to_pylist())
    encoded = array.dictionary_encode(null_encoding="encode")
    return Column(encoded.dictionary.to_pylist(), _numpy(encoded.indices, np.int32).astype(np.intp))


def to_values(array: Any) -> Values:
    """Numbers and times as an array where that loses nothing, and otherwise a list."""
    kind = array.type
    values: Any
    if pa.types.is_timestamp(kind):
        values = _numpy(array, np.int64).astype(f"datetime64[{kind.unit}]")
        if array.null_count:
            values[~_valid(array)] = np.datetime64("NaT")
        if kind.tz:  # As epoch seconds, the source's zone will not be applied to them.
            values = seconds_of(values)
    elif pa.types.is_floating(kind) or pa.types.is_integer(kind):
        letter = (
            "f" if pa.types.is_floating(kind) else "i" if pa.types.is_signed_integer(kind) else "u"
        )
        values = _numpy(array, np.dtype(f"{letter}{kind.byte_width}"))
        if array.null_count:  # A null weight is 1, but NaN is refused.
            values = [
                v if valid else None
                for v, valid in zip(values, _valid(array).tolist(), strict=True)
            ]
    else:
        values = array.to_pylist()
    result: Values = values
    return result
