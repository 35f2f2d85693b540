"""npy and IDX files: a header, then the raw values of one array."""

import io
import math
import struct
from collections.abc import Collection, Iterator
from typing import IO, Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from hypnic.data.limits import MAX_WORD_LENGTH, check_bytes
from hypnic.data.readers.source import Batch, BatchCells, ReadOptions, Source, numbered
from hypnic.data.table import Array, blocks
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import Reading

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
IDX_MAGIC = tuple(bytes([0, 0, code]) for code in _IDX_TYPES)
NPY_MAGIC = b"\x93NUMPY"
_MAX_AXES = 32
_MAX_HEADER_BYTES = 2**14


class Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    order: Literal["C", "F"]
    offset: int  # of the values in the file

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def read(file: IO[bytes], header: Header, options: ReadOptions, reading: Reading) -> Source:
    return as_source(MappedArray(file, header, options.max_bytes, transpose=options.transpose), reading)


def npy_header(stream: IO[bytes]) -> Header:
    """Read only the header. np.load would allocate whatever it claims, and ignore trailing bytes."""
    head = io.BytesIO(stream.read(_MAX_HEADER_BYTES))
    try:
        major, _ = npy_format.read_magic(head)
        read_header = npy_format.read_array_header_1_0 if major == 1 else npy_format.read_array_header_2_0
        shape, fortran, dtype = read_header(head)
    except Exception:  # the header is Python source, and its parser fails in many ways
        raise InvalidData("The npy header is truncated or damaged. Save the array again with np.save.") from None
    return Header(tuple(map(int, shape)), dtype, "F" if fortran else "C", head.tell())


def idx_header(stream: IO[bytes]) -> Header:
    try:
        code, axes = struct.unpack("2xBB", stream.read(4))
        shape = struct.unpack(f">{axes}I", stream.read(4 * axes))
    except struct.error:
        raise InvalidData("The IDX file is truncated inside its header. Send the whole file.") from None
    return Header(shape, np.dtype(_IDX_TYPES[code]), "C", 4 + 4 * axes)


def check_header(header: Header, file_size: int, max_bytes: int) -> None:
    """Refuse an array that cannot be data, is too large, or does not fill its file exactly."""
    shape, dtype, _, offset = header
    if dtype.hasobject:
        raise InvalidData(
            "The array holds pickled Python objects, which are never loaded. "
            "Save numbers with .astype(float), or text with .astype(str)."
        )
    if dtype.kind not in "biufSU" or dtype.itemsize > 4 * MAX_WORD_LENGTH:
        raise InvalidData(f"The array's dtype is {dtype.name}. Save a plain array of numbers, booleans or short text.")
    if not 1 <= len(shape) <= _MAX_AXES:
        raise InvalidData(f"The array has {len(shape)} axes. Save it as [rows, ...], with 1 to {_MAX_AXES} axes.")
    if min(shape) < 1 or not dtype.itemsize:
        lacking = "rows" if shape[0] < 1 else "columns"
        raise InvalidData(f"The array has no {lacking}. Send at least one value.")
    size = header.nbytes
    check_bytes(size, max_bytes)
    if file_size - offset < size:
        raise InvalidData(
            f"The file is truncated: its header promises {size:,} bytes of values, and {file_size - offset:,} follow. "
            "Send the whole file."
        )
    if file_size - offset > size:
        raise InvalidData(f"The file has trailing bytes after its array of shape {shape}. Save one array in it.")


class MappedArray:
    """The array in a file. Each block is mapped anew, so that the pages of the last one leave memory."""

    def __init__(self, file: IO[bytes], header: Header, max_bytes: int, *, transpose: bool = False) -> None:
        check_header(header, file.seek(0, 2), max_bytes)
        self._file = file
        self._header = header
        self._row_axis = -1 if transpose else 0
        self.dtype = header.dtype
        self.shape = self._map().shape

    def _map(self) -> NDArray[Any]:
        shape, dtype, order, offset = self._header
        if isinstance(self._file, io.BytesIO):
            whole = np.ndarray(shape, dtype, self._file.getvalue(), offset, order=order)
        else:
            whole = np.memmap(self._file, dtype, "r", offset, shape, order)
        return np.moveaxis(whole, self._row_axis, 0)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return np.asarray(self._map()[rows])


def as_source(array: Array, reading: Reading) -> Source:
    """Return a source with the array's rows, flattened."""
    row_shape = array.shape[1:] or (1,)
    width = math.prod(row_shape)

    def cells_of(block: NDArray[Any], wanted: list[int]) -> BatchCells:
        block = block.reshape(len(block), width)
        if wanted != list(range(width)):
            block = block.take(wanted, axis=1)
        return list(map(to_arrow, block.T)) if block.dtype.kind in "SU" else block

    def batches(wanted: list[int], as_text: Collection[int]) -> Iterator[Batch]:
        return numbered(cells_of(block, wanted) for block in blocks(array))

    return Source(reading, row_shape, width, batches)


def to_arrow(column: NDArray[Any]) -> pa.Array:
    """Convert a column of any type and byte order that `check_header` allows."""
    if column.dtype.kind == "f":
        return pa.array(column.astype(np.float32 if column.itemsize <= 4 else np.float64))
    if column.dtype.kind not in "SU":
        return pa.array(column.astype(column.dtype.newbyteorder("=")))
    # Decoded here because NumPy lets through code points that are not text, and Arrow would stop at a NUL.
    distinct, indices = np.unique(column.astype(column.dtype.newbyteorder("<")), return_inverse=True)
    encoding = "utf-32-le" if column.dtype.kind == "U" else "utf-8"
    try:
        texts = [raw.tobytes().decode(encoding).rstrip("\0") for raw in distinct[:, None]]
    except UnicodeDecodeError:
        raise InvalidData("The array's text is not valid Unicode. Save it with .astype(str).") from None
    return pa.DictionaryArray.from_arrays(indices, pa.array(texts, pa.string()))
