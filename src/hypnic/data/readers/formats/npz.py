"""NumPy's zip of named arrays, and SciPy's sparse matrix, which is one."""

import math
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from numpy.typing import NDArray

from hypnic.data.limits import check_bytes, check_cells
from hypnic.data.readers import spool
from hypnic.data.readers.formats import arrays
from hypnic.data.readers.source import Source, Wishes
from hypnic.data.spelling import LABEL_NAMES, listed, shown
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import Reading

_END = b"PK\x05\x06"
MAGIC = (b"PK\x03\x04", _END)
_ROWS = {"rows", "x", "data", "images"}
_LABELS = LABEL_NAMES | {"y"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)


@contextmanager
def opened(file: IO[bytes], max_bytes: int) -> Iterator[zipfile.ZipFile]:
    """Any zip archive, known to be within the limit."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            check_bytes(sum(member.file_size for member in members), max_bytes)  # zipfile reads no more than these
            if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
                raise InvalidData("The zip file uses a compression that NumPy and Excel do not. Save it again.")
            # zipfile would skip what surrounds an archive, and so read only the last of two.
            file.seek(-22 - len(archive.comment), 2)
            if file.read(4) != _END or min((member.header_offset for member in members), default=0):
                raise InvalidData("The zip file has trailing bytes after its archive. Save it again.")
            yield archive
    except _DAMAGE:
        raise InvalidData("The npz or xlsx file is truncated, damaged or encrypted. Save it again.") from None


def read(file: IO[bytes], wishes: Wishes, reading: Reading) -> Source:
    with opened(file, wishes.max_bytes) as archive:
        files = archive.namelist()
        if not files or not all(name.endswith(".npy") for name in files):
            raise InvalidData(
                f"The file is a zip archive of {listed(files) or 'nothing'}. Unpack it, and send one file."
            )
        headers = {}
        for name in files:
            with archive.open(name) as member:
                headers[name.removesuffix(".npy")] = arrays.npy_header(member)
        if {"format", "shape", "data"} <= set(headers):
            check_bytes(sum(math.prod(each.shape) * each.dtype.itemsize for each in headers.values()), wishes.max_bytes)
            return arrays.source_of(_Sparse(file, wishes), Reading(format="sparse npz"))

        def source(name: str, transpose: bool) -> Source:
            with archive.open(f"{name}.npy") as member:
                array = arrays.Mapped(spool.copied(member), headers[name], wishes.max_bytes, transpose=transpose)
            return arrays.source_of(array, reading)

        shapes = {name: header.shape for name, header in headers.items()}
        rows, labels, weights = _choose(shapes, wishes)
        if wishes.one_column:
            return source(labels or rows, _is_row(shapes[labels or rows]))
        reading.variable, reading.label_variable, transpose = rows, labels, wishes.options.transpose
        if labels and len(shapes[rows]) > 1 and not transpose and shapes[rows][0] not in shapes[labels]:
            transpose = shapes[rows][-1] in shapes[labels] and reading.format == "mat"
            reading.notes += ["The last axis counts the rows, since it is as long as the labels."] * transpose
        if unused := [name for name in shapes if name not in (rows, labels, weights)]:
            reading.notes.append(f"These arrays were not read: {listed(unused)}.")
        found = source(rows, transpose)
        count = shapes[rows][-1 if transpose else 0]
        found.labels, found.weights = (
            source(name, shapes[name][:1] != (count,) and shapes[name][-1:] == (count,)) if name else None
            for name in (labels, weights)
        )
        return found


def _is_row(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and shape[0] == 1


def _choose(shapes: dict[str, tuple[int, ...]], wishes: Wishes) -> tuple[str, str | None, str | None]:
    """The arrays that hold the rows, the labels and the weights."""
    rows, labels = wishes.options.variable, wishes.options.label_variable
    for name in rows, labels:
        if name and name not in shapes:
            raise InvalidData(f"The file has no array {shown(name)}. It has {listed(list(shapes))}.")

    def only(names: list[str]) -> str | None:
        return names[0] if len(names) == 1 else None

    others = [name for name in shapes if name != labels]
    matrices = [name for name in others if sum(side > 1 for side in shapes[name]) > 1 and name.lower() not in _LABELS]
    rows = rows or only(others) or only([name for name in others if name.lower() in _ROWS]) or only(matrices)
    if not rows:
        raise InvalidData(
            f"The file holds the arrays {listed(list(shapes))}, and it is not clear which to use. "
            "Give `variable`, and `label_variable` if one holds labels."
        )
    labels = labels or only([name for name in others if name != rows and name.lower() in _LABELS])
    return rows, labels, only([name for name in others if name != rows and name.lower() == "weights"])


class _Sparse:
    """Made dense a block at a time."""

    def __init__(self, file: IO[bytes], wishes: Wishes) -> None:
        from scipy import sparse  # slow to load, and seldom needed

        file.seek(0)
        try:
            matrix = sparse.load_npz(file)  # which refuses pickles
            check_cells(max(math.prod(matrix.shape), *matrix.shape), wishes.max_bytes)
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)  # compiled code would trust the indices
            self._matrix = (matrix.T if wishes.options.transpose else matrix).tocsr()
        except (AttributeError, KeyError, NotImplementedError, TypeError, IndexError, *_DAMAGE):
            raise InvalidData("The sparse matrix is damaged. Save it again with scipy.sparse.save_npz.") from None
        self.shape, self.dtype = self._matrix.shape, self._matrix.dtype
        if self.dtype.kind not in "biuf":
            raise InvalidData(f"The matrix's dtype is {self.dtype.name}. Save real numbers or booleans.")

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return self._matrix[rows].toarray()  # type: ignore[no-any-return]
