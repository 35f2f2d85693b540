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
from hypnic.data.readers.source import Batch, Source
from hypnic.data.table import Array, blocks
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import Reading

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
IDX = tuple(bytes([0, 0, code]) for code in _IDX_TYPES)
NPY = b"\x93NUMPY"
_MAX_AXES = 32
_MAX_HEADER = 2**14


class Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    order: Literal["C", "F"]
    offset: int


def npy_header(stream: IO[bytes]) -> Header:
    """Not np.load, which allocates whatever a header claims and ignores trailing bytes."""
    head = io.BytesIO(stream.read(_MAX_HEADER))
    try:
        major, _ = npy_format.read_magic(head)
        read = npy_format.read_array_header_1_0 if major == 1 else npy_format.read_array_header_2_0
        shape, fortran, dtype = read(head)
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


def check(header: Header, file_size: int, max_bytes: int) -> None:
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
        raise InvalidData(f"The array has no {'rows' if shape[0] < 1 else 'columns'}. Send at least one value.")
    check_bytes(size := math.prod(shape) * dtype.itemsize, max_bytes)
    if file_size - offset < size:
        raise InvalidData(
            f"The file is truncated: its header promises {size:,} bytes of values, and {file_size - offset:,} follow. "
            "Send the whole file."
        )
    if file_size - offset > size:
        raise InvalidData(f"The file has trailing bytes after its array of shape {shape}. Save one array in it.")


class Mapped:
    """The array in a file. Each block is mapped anew, so that the pages of the last one leave memory."""

    def __init__(self, file: IO[bytes], header: Header, max_bytes: int, *, transpose: bool = False) -> None:
        check(header, file.seek(0, 2), max_bytes)
        self._file, self._header, self._axis = file, header, -1 if transpose else 0
        self.dtype, self.shape = header.dtype, self._whole().shape

    def _whole(self) -> NDArray[Any]:
        shape, dtype, order, offset = self._header
        if isinstance(self._file, io.BytesIO):
            whole = np.ndarray(shape, dtype, self._file.getvalue(), offset, order=order)
        else:
            whole = np.memmap(self._file, dtype, "r", offset, shape, order)
        return np.moveaxis(whole, self._axis, 0)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return np.asarray(self._whole()[rows])


def source_of(array: Array, reading: Reading) -> Source:
    width = math.prod(row_shape := array.shape[1:] or (1,))

    def batches(wanted: list[int], as_text: Collection[int]) -> Iterator[Batch]:
        end = 1
        for block in blocks(array):
            lines = range(end, end := end + len(block))
            block = block.reshape(len(block), width)
            block = block if wanted == list(range(width)) else block.take(wanted, axis=1)
            yield Batch(list(map(to_arrow, block.T)) if block.dtype.kind in "SU" else block, lines)

    return Source(reading, row_shape, width, batches)


def to_arrow(column: NDArray[Any]) -> pa.Array:
    if column.dtype.kind == "f":
        return pa.array(column.astype(np.float32 if column.itemsize <= 4 else np.float64))
    if column.dtype.kind not in "SU":
        return pa.array(column.astype(column.dtype.newbyteorder("=")))
    # Decoded here because NumPy lets through code points that are not text, and Arrow would stop at a NUL.
    distinct, places = np.unique(column.astype(column.dtype.newbyteorder("<")), return_inverse=True)
    encoding = "utf-32-le" if column.dtype.kind == "U" else "utf-8"
    try:
        texts = [raw.tobytes().decode(encoding).rstrip("\0") for raw in distinct[:, None]]
    except UnicodeDecodeError:
        raise InvalidData("The array's text is not valid Unicode. Save it with .astype(str).") from None
    return pa.DictionaryArray.from_arrays(places, pa.array(texts, pa.string()))
