"""Cutting the input of a long call into parts, each of which the server can take by itself.

A file is cut where it lies, so that only one part is in memory at a time. The client knows just enough of each format
to find where rows end. What the cells mean is left to the server.
"""

import codecs
import gzip
import math
import os
import struct
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from io import BytesIO
from typing import Any, BinaryIO, NamedTuple

from numpy.lib import format as npy

from hypnic.client import files
from hypnic.errors import InvalidData

TEXT_BYTES = 2**22  # of a part
ARRAY_BYTES = 2**25
TABLE_CELLS = 2**20
SAMPLES = 10_000
MAX_QUOTED = 2**17  # bytes. A quote that stays open for longer is a stray one, as in 5'11"

_GZIP_MAGIC = b"\x1f\x8b"
_IDX_ITEM_SIZES = {b"\0\0\x08": 1, b"\0\0\x09": 1, b"\0\0\x0b": 2, b"\0\0\x0c": 4, b"\0\0\x0d": 4, b"\0\0\x0e": 8}
# Workbooks, npz and MATLAB files, and alignments in which a sequence may be spread over the file.
_UNCUTTABLE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"MATLAB ", b"# STOCKHOLM")


class Part(NamedTuple):
    rows: Any  # an open file, a table as `arrays` has them, or None
    end: int  # where the next part starts
    options: Mapping[str, Any] = {}  # of the call


class Cutter(ABC):
    """An input that can be cut. Its positions and sizes count rows, or in text bytes."""

    length: int
    part_size: int  # to begin with

    @abstractmethod
    def cut(self, start: int, size: int) -> Part:
        """Return the rows from `start` on that fit in `size`, and at least one. `start` never goes back."""

    def follow(self, reading: Mapping[str, Any]) -> None:
        """Take note of how the server read a part, so that it reads the later ones alike."""
        return


class SampleCutter(Cutter):
    def __init__(self, count: int) -> None:
        self.length = count
        self.part_size = SAMPLES

    def cut(self, start: int, size: int) -> Part:
        end = min(start + size, self.length)
        return Part(None, end, {"count": end - start})


class TableCutter(Cutter):
    """Rows that are in memory."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self.length = len(table)
        self.part_size = max(1, len(table) * ARRAY_BYTES // max(table.nbytes, ARRAY_BYTES))

    def cut(self, start: int, size: int) -> Part:
        end = min(start + size, self.length)
        return Part(self._table[start:end], end)


class _NoCutter(Cutter):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.length = 1
        self.part_size = 1

    def cut(self, start: int, size: int) -> Part:
        return Part(self._file, 1)


class _ArrayCutter(Cutter):
    """A header, and then the values of one row after another."""

    def __init__(self, file: BinaryIO, shape: tuple[int, ...], item_size: int) -> None:
        self._file = file
        self._first_byte = file.tell()
        self._row_shape = shape[1:]
        self._row_bytes = max(1, math.prod(self._row_shape) * item_size)
        self.length = shape[0]
        self.part_size = max(1, ARRAY_BYTES // self._row_bytes)
        if file.seek(0, os.SEEK_END) != self._first_byte + self.length * self._row_bytes:
            raise ValueError("its size is not what its header says")

    def cut(self, start: int, size: int) -> Part:
        count = min(size, self.length - start)
        header = self._header((count, *self._row_shape))
        return Part(BytesIO(header + self._values(start, count)), start + count)

    def _values(self, start: int, count: int) -> bytes:
        self._file.seek(self._first_byte + start * self._row_bytes)
        return self._file.read(count * self._row_bytes)

    @abstractmethod
    def _header(self, shape: tuple[int, ...]) -> bytes: ...


class _NpyCutter(_ArrayCutter):
    def __init__(self, file: BinaryIO) -> None:
        major, _ = npy.read_magic(file)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, self._by_columns, self._dtype = read_header(file)
        super().__init__(file, shape, self._dtype.itemsize)

    def _header(self, shape: tuple[int, ...]) -> bytes:
        header = BytesIO()
        fields = {"descr": npy.dtype_to_descr(self._dtype), "fortran_order": self._by_columns, "shape": shape}
        npy.write_array_header_1_0(header, fields)
        return header.getvalue()

    def _values(self, start: int, count: int) -> bytes:
        if not self._by_columns:
            return super()._values(start, count)
        columns = []  # np.save writes a data frame's values so
        for column in range(math.prod(self._row_shape)):
            self._file.seek(self._first_byte + (column * self.length + start) * self._dtype.itemsize)
            columns.append(self._file.read(count * self._dtype.itemsize))
        return b"".join(columns)


class _IdxCutter(_ArrayCutter):
    def __init__(self, file: BinaryIO) -> None:
        self._magic = file.read(4)
        axes = self._magic[3]
        shape = struct.unpack(f">{axes}I", file.read(4 * axes))
        super().__init__(file, shape, _IDX_ITEM_SIZES[self._magic[:3]])

    def _header(self, shape: tuple[int, ...]) -> bytes:
        return self._magic + struct.pack(f">{len(shape)}I", *shape)


class _ParquetCutter(Cutter):
    def __init__(self, file: BinaryIO) -> None:
        from pyarrow import parquet

        reader = parquet.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
        self.length = reader.metadata.num_rows
        self.part_size = max(1, TABLE_CELLS // reader.metadata.num_columns)
        self._batches = reader.iter_batches(self.part_size, use_threads=False)
        self._held = reader.schema_arrow.empty_table()  # the rows that have been read and not yet answered
        self._first_held = 0

    def cut(self, start: int, size: int) -> Part:
        import pyarrow

        count = min(size, self.length - start)
        self._held = self._held[start - self._first_held :]
        self._first_held = start
        while len(self._held) < count:
            with _refusing_damage():
                self._held = pyarrow.concat_tables([self._held, pyarrow.table(next(self._batches))])
        return Part(self._held[:count], start + count)


class _TextCutter(Cutter):
    """A table as text. Each part repeats the lines above the first row."""

    def __init__(self, file: BinaryIO, options: Mapping[str, Any]) -> None:
        self._file = file
        self._options = dict(options)
        self._preamble: bytes | None = None
        self._line_break = b"\n" if b"\n" in file.read(TEXT_BYTES) else b"\r"
        self.length = file.seek(0, os.SEEK_END)
        self.part_size = TEXT_BYTES

    def cut(self, start: int, size: int) -> Part:
        self._file.seek(start)
        text = self._file.read(size)
        while self._file.tell() < self.length:
            rows = text[: self._end_of_rows(text)]
            if rows.strip():
                text = rows
                break
            text += self._file.read(len(text))
        end = start + len(text)

        self._file.seek(end)
        if not self._file.read(TEXT_BYTES).strip() and self._file.tell() == self.length:
            end = self.length  # blank lines alone would be refused
        return Part(BytesIO((self._preamble or b"") + text), end, self._options)

    def follow(self, reading: Mapping[str, Any]) -> None:
        for name in ("header", "separator", "decimal"):
            if reading.get(name) is not None:
                self._options[name] = reading[name]
        if self._preamble is None:
            self._preamble = self._read_preamble(reading.get("skip_lines", 0), reading.get("header", False))

    def _read_preamble(self, skipped_lines: int, has_header: bool) -> bytes:
        self._file.seek(0)
        lines = iter(self._file.read(2 * TEXT_BYTES).splitlines(keepends=True))
        title = b"".join(next(lines) for _ in range(skipped_lines))
        header = next(lines) if has_header else b""
        whole_header = header
        while whole_header.count(b'"') % 2:  # a name has a line break in it
            whole_header += next(lines, b'"')
            if len(whole_header) > MAX_QUOTED:
                return title + header
        return title + whole_header

    def _end_of_rows(self, text: bytes) -> int:
        """Return the position after the last line break outside quotes, or 0 if there is none."""
        last_break = text.rfind(self._line_break) + 1
        end = last_break
        in_quotes = text.count(b'"', 0, end) % 2
        while in_quotes:
            if last_break - end > MAX_QUOTED:
                return last_break
            line_start = text.rfind(self._line_break, 0, end - 1) + 1
            in_quotes ^= text.count(b'"', line_start, end) % 2
            end = line_start
        return end


class _FastaCutter(_TextCutter):
    def _end_of_rows(self, text: bytes) -> int:
        return text.rfind(self._line_break + b">") + 1


@contextmanager
def file_cutter(file: BinaryIO, options: Mapping[str, Any]) -> Iterator[Cutter]:
    """Yield the cutter for a file's format. `options` are the call's, some of which say how to read the file."""
    with ExitStack() as stack:
        with _refusing_damage():
            if _head(file).startswith(_GZIP_MAGIC):
                file = stack.enter_context(files.spooled(gzip.GzipFile(fileobj=file, mode="rb")))
            recoding = {}
            if _head(file).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                file = stack.enter_context(files.spooled(codecs.EncodedFile(file, "utf-8", "utf-16")))
                recoding = {"encoding": "utf-8"}
            cutter = _NoCutter(file) if options.get("transpose") else _choose_cutter(file, recoding)
        yield cutter


def _choose_cutter(file: BinaryIO, text_options: Mapping[str, Any]) -> Cutter:
    head = _head(file)
    if head.startswith(npy.MAGIC_PREFIX):
        return _NpyCutter(file)
    if head[:3] in _IDX_ITEM_SIZES:
        return _IdxCutter(file)
    if head.startswith(b"PAR1") and not head[4:5].decode("latin-1").strip().isprintable():  # PAR1 is a gene too
        return _ParquetCutter(file)
    if head.startswith(_UNCUTTABLE):
        return _NoCutter(file)
    if head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b">"):
        return _FastaCutter(file, text_options)
    return _TextCutter(file, text_options)


def _head(file: BinaryIO) -> bytes:
    """Return the file's first bytes, and leave it at its start."""
    file.seek(0)
    head = file.read(256)
    file.seek(0)
    return head


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, EOFError, OSError, struct.error, zlib.error) as error:
        if getattr(error, "errno", None):  # the disk is at fault, and not the file's content
            raise
        raise InvalidData(f"The file is truncated or damaged: {error!s:.200}") from None
