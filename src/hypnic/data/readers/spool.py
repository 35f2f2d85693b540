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

IN_MEMORY = 2**22


def temporary() -> IO[bytes]:
    return SpooledTemporaryFile(IN_MEMORY)


def copied(stream: IO[bytes]) -> IO[bytes]:
    shutil.copyfileobj(stream, file := temporary(), 2**20)
    file.seek(0)
    return file


class Spool:
    """An array on disk that grows by blocks of rows, and takes the widest of their types."""

    def __init__(self) -> None:
        self.shape: tuple[int, ...] = (0,)
        self.dtype: np.dtype[Any] = np.dtype(np.uint8)
        self._file = temporary()
        self._close = weakref.finalize(self, self._file.close)

    @classmethod
    def of(cls, parts: Iterable[NDArray[Any]]) -> Self:
        spool = cls()
        for block in parts:
            spool.append(block)
        return spool

    def append(self, block: NDArray[Any]) -> None:
        if (dtype := np.promote_types(self.dtype, block.dtype)) != self.dtype:
            wider = temporary()
            wider.writelines(part.astype(dtype).data for part in blocks(self))
            self._close()
            self._file, self.dtype, self._close = wider, dtype, weakref.finalize(self, wider.close)
        self._file.seek(0, 2)
        self._file.write(np.ascontiguousarray(block, dtype).data)
        self.shape = (self.shape[0] + len(block), *block.shape[1:])

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        start, stop, _ = rows.indices(self.shape[0])
        block = np.empty((stop - start, *self.shape[1:]), self.dtype)
        self._file.seek(start * math.prod(self.shape[1:]) * self.dtype.itemsize)
        self._file.readinto(block.data)  # type: ignore[attr-defined]
        return block


def compact(block: NDArray[Any]) -> NDArray[Any]:
    """As bytes where that loses nothing, else as float32."""
    if block.dtype == np.uint8:
        return block
    if block.min() >= 0 and block.max() <= 255 and np.array_equal(small := block.astype(np.uint8), block):
        return small
    return block.astype(np.float32, copy=False)
