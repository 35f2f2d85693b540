"""NumPy's zip of named arrays, and SciPy's sparse matrix, which is saved as one."""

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
from hypnic.data.readers.source import ReadOptions, Source
from hypnic.data.spelling import LABEL_NAMES, listed, shown
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import Reading

_END_MAGIC = b"PK\x05\x06"
_END_SIZE = 22  # bytes of the record that ends an archive, without its comment
ZIP_MAGIC = (b"PK\x03\x04", _END_MAGIC)
_ROW_NAMES = {"rows", "x", "data", "images"}
_LABEL_NAMES = LABEL_NAMES | {"y"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)

Shape = tuple[int, ...]


@contextmanager
def open_zip(file: IO[bytes], max_bytes: int) -> Iterator[zipfile.ZipFile]:
    """Open any zip archive, once it is known to be whole and within the limit."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            check_bytes(sum(member.file_size for member in members), max_bytes)  # zipfile reads no more than these
            if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
                raise InvalidData("The zip file uses a compression that NumPy and Excel do not. Save it again.")
            # zipfile would skip what surrounds an archive, and so read only the last of two.
            start = min((member.header_offset for member in members), default=0)
            file.seek(-_END_SIZE - len(archive.comment), 2)
            if start or file.read(4) != _END_MAGIC:
                raise InvalidData("The zip file has trailing bytes after its archive. Save it again.")
            yield archive
    except _DAMAGE:
        raise InvalidData("The npz or xlsx file is truncated, damaged or encrypted. Save it again.") from None


def read(file: IO[bytes], options: ReadOptions, reading: Reading) -> Source:
    with open_zip(file, options.max_bytes) as archive:
        headers = _read_headers(archive)
        if {"format", "shape", "data"} <= set(headers):
            check_bytes(sum(header.nbytes for header in headers.values()), options.max_bytes)
            return arrays.as_source(_SparseArray(file, options), Reading(format="sparse npz"))

        def open_array(name: str, transpose: bool) -> Source:
            with archive.open(f"{name}.npy") as member:
                array = arrays.MappedArray(spool.copy(member), headers[name], options.max_bytes, transpose=transpose)
            return arrays.as_source(array, reading)

        shapes = {name: header.shape for name, header in headers.items()}
        rows, labels, weights = _choose_arrays(shapes, options)
        if options.one_column:
            name = labels or rows
            is_row_vector = len(shapes[name]) == 2 and shapes[name][0] == 1
            return open_array(name, transpose=is_row_vector)

        reading.variable = rows
        reading.label_variable = labels
        transpose = options.transpose
        if labels and not transpose and reading.format == "mat" and _rows_are_last(shapes[rows], shapes[labels]):
            transpose = True
            reading.notes.append("The last axis counts the rows, since it is as long as the labels.")
        unused = [name for name in shapes if name not in (rows, labels, weights)]
        if unused:
            reading.notes.append(f"These arrays were not read: {listed(unused)}.")

        source = open_array(rows, transpose)
        count = shapes[rows][-1 if transpose else 0]
        if labels:
            source.labels = open_array(labels, _only_last_axis_is(count, shapes[labels]))
        if weights:
            source.weights = open_array(weights, _only_last_axis_is(count, shapes[weights]))
        return source


def _read_headers(archive: zipfile.ZipFile) -> dict[str, arrays.Header]:
    files = archive.namelist()
    if not files or not all(name.endswith(".npy") for name in files):
        raise InvalidData(f"The file is a zip archive of {listed(files) or 'nothing'}. Unpack it, and send one file.")
    headers = {}
    for name in files:
        with archive.open(name) as member:
            headers[name.removesuffix(".npy")] = arrays.npy_header(member)
    return headers


def _rows_are_last(rows: Shape, labels: Shape) -> bool:
    return len(rows) > 1 and rows[0] not in labels and rows[-1] in labels


def _only_last_axis_is(length: int, shape: Shape) -> bool:
    return shape[:1] != (length,) and shape[-1:] == (length,)


def _choose_arrays(shapes: dict[str, Shape], options: ReadOptions) -> tuple[str, str | None, str | None]:
    """Return the names of the arrays that hold the rows, the labels and the weights."""
    for name in options.variable, options.label_variable:
        if name and name not in shapes:
            raise InvalidData(f"The file has no array {shown(name)}. It has {listed(list(shapes))}.")

    candidates = [name for name in shapes if name != options.label_variable]
    named_as_rows = [name for name in candidates if name.lower() in _ROW_NAMES]
    matrices = [name for name in candidates if _is_matrix(shapes[name]) and name.lower() not in _LABEL_NAMES]
    rows = options.variable or _only(candidates) or _only(named_as_rows) or _only(matrices)
    if not rows:
        raise InvalidData(
            f"The file holds the arrays {listed(list(shapes))}, and it is not clear which to use. "
            "Give `variable`, and `label_variable` if one holds labels."
        )
    others = [name for name in candidates if name != rows]
    labels = options.label_variable or _only([name for name in others if name.lower() in _LABEL_NAMES])
    weights = _only([name for name in others if name.lower() == "weights"])
    return rows, labels, weights


def _is_matrix(shape: Shape) -> bool:
    return sum(side > 1 for side in shape) > 1


def _only(names: list[str]) -> str | None:
    return names[0] if len(names) == 1 else None


class _SparseArray:
    """A sparse matrix that is made dense a block of rows at a time."""

    def __init__(self, file: IO[bytes], options: ReadOptions) -> None:
        from scipy import sparse  # slow to load, and seldom needed

        file.seek(0)
        try:
            matrix = sparse.load_npz(file)  # which refuses pickles
            check_cells(max(math.prod(matrix.shape), *matrix.shape), options.max_bytes)
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)  # compiled code would trust the indices
            self._matrix = (matrix.T if options.transpose else matrix).tocsr()
        except (AttributeError, KeyError, NotImplementedError, TypeError, IndexError, *_DAMAGE):
            raise InvalidData("The sparse matrix is damaged. Save it again with scipy.sparse.save_npz.") from None
        self.shape = self._matrix.shape
        self.dtype = self._matrix.dtype
        if self.dtype.kind not in "biuf":
            raise InvalidData(f"The matrix's dtype is {self.dtype.name}. Save real numbers or booleans.")

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return self._matrix[rows].toarray()  # type: ignore[no-any-return]
