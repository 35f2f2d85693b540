"""Which reader a file needs. That is told from its content, never from its name."""

import gzip
import re
import zlib
from collections import Counter
from typing import IO

from hypnic.data.limits import MAX_WORD_LENGTH, check_bytes, check_columns
from hypnic.data.readers import spool
from hypnic.data.readers.formats import arrays, converted, fasta, npz, parquet
from hypnic.data.readers.formats.text import reader as text
from hypnic.data.readers.source import Source, Wishes
from hypnic.data.spelling import listed
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import Reading

_GZIP = b"\x1f\x8b"
_WORKBOOKS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_OTHER_FORMATS = {  # that would pass for tables
    "JSON": rb'\s*(\{\s*"|\[\s*[\[{])',
    "XML or HTML": rb"\s*<(\?xml|!DOCTYPE|!doctype|html)",
    "VCF": rb"##fileformat=VCF",
    "FASTQ": rb"@.*\n[ACGTN]+(\r?\n\+|$)",
}
_OPTIONS = {
    "header": ("csv", "xlsx"),
    "skip_lines": ("csv", "xlsx"),
    "separator": ("csv",),
    "decimal": ("csv", "xlsx"),
    "sheet": ("xlsx",),
    "variable": ("npz", "mat"),
    "label_variable": ("npz", "mat"),
    "transpose": ("npy", "idx", "npz", "sparse npz", "mat"),
}


def open_source(file: IO[bytes], wishes: Wishes) -> Source:
    if gzipped := _head(file).startswith(_GZIP):
        file = _expanded(file, wishes.max_bytes)
    check_bytes(size := file.seek(0, 2), wishes.max_bytes)
    if not size:
        raise InvalidData("The file is empty. Send at least one row.")
    source = _read(file, wishes)
    source.reading.gzipped = gzipped
    check_columns(source.width)
    for option in wishes.options.model_dump(include=set(_OPTIONS), exclude_defaults=True):
        if source.reading.format not in _OPTIONS[option]:
            raise InvalidData(f"The file is {source.reading.format}, to which `{option}` does not apply. Leave it out.")
    if repeated := [name for name, count in Counter(source.names).items() if name and count > 1]:
        raise InvalidData(f"The header has duplicate names: {listed(repeated)}. Give each column its own.")
    if unfit := [name for name in source.names or () if "\0" in name or len(name) > MAX_WORD_LENGTH]:
        raise InvalidData(
            f"The name {listed(unfit[:1])} holds a NUL, or is longer than {MAX_WORD_LENGTH:,} characters."
        )
    return source


def _read(file: IO[bytes], wishes: Wishes) -> Source:
    head = _head(file)
    if head.startswith((arrays.NPY, *arrays.IDX)):
        is_npy = head.startswith(arrays.NPY)
        header = arrays.npy_header(file) if is_npy else arrays.idx_header(file)
        array = arrays.Mapped(file, header, wishes.max_bytes, transpose=wishes.options.transpose)
        return arrays.source_of(array, Reading(format="npy" if is_npy else "idx"))
    if head.startswith(npz.MAGIC):
        with npz.opened(file, wishes.max_bytes) as archive:
            is_workbook = not _WORKBOOKS.isdisjoint(archive.namelist())
        return converted.read_workbook(file, wishes) if is_workbook else npz.read(file, wishes, Reading(format="npz"))
    if head.startswith(converted.XLS):
        return converted.read_workbook(file, wishes)
    if head.startswith(converted.MATLAB):
        return converted.read_matlab(file, wishes)
    if head.startswith(parquet.MAGIC) and not head[4:5].decode("latin-1").strip().isprintable():  # PAR1 is a gene too
        return parquet.read(file, wishes)
    for name, start in _OTHER_FORMATS.items():
        if re.match(start, head):
            raise InvalidData(
                f"The file is {name}, which is not read. Save it as a table with one row for each example."
            )
    return fasta.read(file, wishes) if fasta.START.match(head) else text.read(file, wishes)


def _expanded(file: IO[bytes], max_bytes: int) -> IO[bytes]:
    content = spool.temporary()
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as stream:
            while chunk := stream.read(2**20):
                check_bytes(content.tell() + len(chunk), max_bytes)
                content.write(chunk)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidData("The gzip file is truncated, damaged or has trailing bytes. Compress it again.") from None
    return content


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(256)
    file.seek(0)
    return head
