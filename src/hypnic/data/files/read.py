"""An uploaded file as a Table. The format is told from the content, never from a name."""

import gzip
import zlib
from dataclasses import replace
from typing import IO, Any, BinaryIO, cast

import numpy as np
from numpy.typing import NDArray

from hypnic.data.files import idx, npy, npz
from hypnic.data.files.cells import label_position, no_header
from hypnic.data.files.content import Content
from hypnic.data.files.csv import read as csv
from hypnic.data.files.labels import Labels, from_array
from hypnic.data.files.limits import check_bytes
from hypnic.data.table import Table
from hypnic.errors import InvalidData, OverLimit

_GZIP = b"\x1f\x8b"


def read_table(
    file: BinaryIO, *, labels: BinaryIO | None = None, label_column: str | None = None, max_bytes: int
) -> Table:
    """Read IDX, npy, npz or CSV, gzipped or not, or raise InvalidData or OverLimit. The files stay open."""
    if labels is not None and label_column is not None:
        raise InvalidData("Both a labels file and label_column were given. Give only one of them.")
    content = _read_content(_expanded(file, max_bytes), label_column, max_bytes)
    if labels is None:
        return content.table()
    if content.labels:
        raise InvalidData("Both the npz file and the labels file hold labels. Give only one of them.")
    try:
        found = _read_labels(_expanded(labels, max_bytes), len(content.array), max_bytes)
    except (InvalidData, OverLimit) as error:
        raise type(error)(f"The labels file cannot be used. {error}") from None
    return replace(content, labels=found).table()


def _read_content(stream: IO[bytes], label_column: str | None, max_bytes: int) -> Content:
    if _starts_with(stream, npz.MAGIC):
        content = npz.read_content(stream, max_bytes)
    elif (array := _read_array(stream, max_bytes)) is not None:
        content = Content(array)
    else:
        return csv.read_content(stream, label_column)
    return content if label_column is None else _split_labels(content, label_column)


def _read_labels(stream: IO[bytes], rows: int, max_bytes: int) -> Labels:
    if _starts_with(stream, npz.MAGIC):
        return npz.read_labels(stream, max_bytes)
    array = _read_array(stream, max_bytes)
    return csv.read_labels(stream, rows) if array is None else from_array(array)


def _read_array(stream: IO[bytes], max_bytes: int) -> NDArray[Any] | None:
    if _starts_with(stream, npy.MAGIC):
        return npy.read_array(stream, max_bytes)
    return idx.read_array(stream, max_bytes) if _starts_with(stream, idx.MAGIC) else None


def _split_labels(content: Content, label_column: str) -> Content:
    array = content.array
    if content.labels:
        raise InvalidData("Both the npz file and label_column give labels. Give only one of them.")
    if array.ndim != 2:
        raise InvalidData(f"An array of shape {array.shape} has no label column. Send the labels as their own file.")
    if (column := label_position(label_column, array.shape[1])) is None:
        raise no_header(label_column)
    return Content(np.delete(array, column, axis=1), labels=from_array(array[:, column]))


def _expanded(file: BinaryIO, max_bytes: int) -> IO[bytes]:
    """The file's content, known to be whole and within the limit."""
    stream: IO[bytes] = file
    if _starts_with(file, _GZIP):
        stream = cast("IO[bytes]", gzip.GzipFile(fileobj=file, mode="rb"))
        try:
            size = stream.seek(max_bytes + 1)  # inflates and discards, so a bomb takes no memory or disk
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InvalidData("The gzip file is truncated, damaged or has trailing bytes. Compress it again.") from None
    else:
        size = file.seek(0, 2)
    check_bytes(size, max_bytes)
    if not size:
        raise InvalidData("The file is empty. Send at least one row.")
    return stream


def _starts_with(stream: IO[bytes], magic: bytes | tuple[bytes, ...]) -> bool:
    stream.seek(0)
    head = stream.read(8)
    stream.seek(0)
    return head.startswith(magic)
