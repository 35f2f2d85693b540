"""IDX, the format in which MNIST was published."""

import struct
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.files.binary import read_block
from hypnic.errors import InvalidData

_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MAGIC = tuple(bytes([0, 0, code]) for code in _DTYPES)


def read_array(stream: IO[bytes], max_bytes: int) -> NDArray[Any]:
    try:
        code, axes = struct.unpack("2xBB", stream.read(4))
        shape = struct.unpack(f">{axes}I", stream.read(4 * axes))
    except struct.error:
        raise InvalidData("The IDX file is truncated inside its header. Send the whole file.") from None
    return read_block(stream, shape, np.dtype(_DTYPES[code]), "C", max_bytes)
