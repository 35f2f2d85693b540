"""NumPy's file of one array. Not np.load, which allocates whatever a header claims and ignores trailing bytes."""

import io
from typing import IO, Any

from numpy.lib import format as npy_format
from numpy.typing import NDArray

from hypnic.data.files.binary import read_block
from hypnic.errors import InvalidData

MAGIC = b"\x93NUMPY"
_MAX_HEADER = 1 << 14


def read_array(stream: IO[bytes], max_bytes: int) -> NDArray[Any]:
    head = io.BytesIO(stream.read(_MAX_HEADER))
    try:
        major, _ = npy_format.read_magic(head)
        read_header = npy_format.read_array_header_1_0 if major == 1 else npy_format.read_array_header_2_0
        shape, fortran, dtype = read_header(head)
    except Exception:  # the header is Python source, and its parser fails in many ways
        raise InvalidData("The npy header is truncated or damaged. Save the array again with np.save.") from None
    if dtype.hasobject:
        raise InvalidData(
            "The array holds pickled Python objects, which are never loaded. "
            "Save numbers with .astype(float), or text labels with .astype(str)."
        )
    if dtype.kind not in "biufSU":
        raise InvalidData(f"The array's dtype is {dtype.name}. Save a plain array of real numbers or booleans.")
    stream.seek(head.tell())
    return read_block(stream, tuple(map(int, shape)), dtype, "F" if fortran else "C", max_bytes)
