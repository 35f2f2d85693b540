"""Temporary files. They have no names, so not even a crash leaves one behind."""

import math
import shutil
import weakref
from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Self

import numpy as np
from numpy.typing import NDArray

from hypnic.data.table import blocks

MAX_IN_MEMORY = 2**22  # bytes of a file before it goes to disk


def temporary_file() -> IO[bytes]:
    return SpooledTemporaryFile(MAX_IN_MEMORY)


def copy(stream: IO[bytes]) -> IO[bytes]:
    """Return a temporary file with the rest of the stream in it."""
    file = temporary_file()
    shutil.copyfileobj(stream, file, 2**20)
    file.seek(0)
    return file


class Spool:
    """An array on disk that grows by blocks of rows, and takes the widest of their types."""

    def __init__(self) -> None:
        self.shape: tuple[int, ...] = (0,)
        self.dtype: np.dtype[Any] = np.dtype(np.uint8)
        self._file = temporary_file()
        self._close = weakref.finalize(self, self._file.close)

    @classmethod
    def of(cls, parts: Iterable[NDArray[Any]]) -> Self:
        spool = cls()
        for block in parts:
            spool.append(block)
        return spool

    def append(self, block: NDArray[Any]) -> None:
        dtype = np.promote_types(self.dtype, block.dtype)
        if dtype != self.dtype:
            self._widen(dtype)
        self._file.seek(0, 2)
        self._file.write(np.ascontiguousarray(block, dtype).data)
        self.shape = (self.shape[0] + len(block), *block.shape[1:])

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        start, stop, _ = rows.indices(self.shape[0])
        block = np.empty((stop - start, *self.shape[1:]), self.dtype)
        self._file.seek(start * math.prod(self.shape[1:]) * self.dtype.itemsize)
        self._file.readinto(block.data)  # type: ignore[attr-defined]
        return block

    def _widen(self, dtype: np.dtype[Any]) -> None:
        wider = temporary_file()
        wider.writelines(block.astype(dtype).data for block in blocks(self))
        self._close()
        self._file = wider
        self._close = weakref.finalize(self, wider.close)
        self.dtype = dtype


def compact(block: NDArray[Any]) -> NDArray[Any]:
    """Return the block in the narrowest of bytes, float32 and float64 that loses nothing."""
    if block.dtype == np.uint8:
        return block
    if block.min() >= 0 and block.max() <= 255:
        as_bytes = block.astype(np.uint8)
        if np.array_equal(as_bytes, block):
            return as_bytes
    narrow = block.astype(np.float32, copy=False)
    if narrow is block or np.array_equal(narrow, block, equal_nan=True):
        return narrow
    return block.astype(np.float64, copy=False)
