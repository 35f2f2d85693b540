"""The block of raw values that follows the header of an IDX or npy file."""

import math
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray

from hypnic.data.files.limits import check_bytes
from hypnic.errors import InvalidData

_CHUNK = 1 << 20  # compressed streams copy whatever is asked of them at once
_MAX_AXES = 32


def read_block(
    stream: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[Any], order: Literal["C", "F"], max_bytes: int
) -> NDArray[Any]:
    """Read the rest of `stream`, which must be exactly the array that its header described."""
    if not 1 <= len(shape) <= _MAX_AXES:
        raise InvalidData(f"The array has {len(shape)} axes. Save it as [rows, ...], with 1 to {_MAX_AXES} axes.")
    if min(shape) < 1 or not dtype.itemsize:
        raise InvalidData(f"The array has no {'rows' if shape[0] < 1 else 'columns'}. Send at least one value.")
    size = math.prod(shape) * dtype.itemsize
    check_bytes(size, max_bytes)
    block = bytearray()  # grows with what is there, not with what the header claims
    while chunk := stream.read(min(_CHUNK, size - len(block))):
        block += chunk
    if len(block) < size:
        raise InvalidData(
            f"The file is truncated: its header promises {size:,} bytes of values, and {len(block):,} follow. "
            "Send the whole file."
        )
    if stream.read(1):
        raise InvalidData(f"The file has trailing bytes after its array of shape {shape}. Save one array in it.")
    return np.frombuffer(block, dtype).reshape(shape, order=order)
