"""Opening a file with the reader that it needs. That is told from its content, never from its name."""

import gzip
import re
import zlib
from collections import Counter
from typing import IO

from hypnic.data.limits import MAX_WORD_LENGTH, check_bytes, check_columns
from hypnic.data.readers import spool
from hypnic.data.readers.formats import arrays, converted, fasta, npz, parquet
from hypnic.data.readers.formats.text import reader as text
from hypnic.data.readers.source import ReadOptions, Source
from hypnic.data.spelling import composed, listed, shown
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import Reading

_GZIP_MAGIC = b"\x1f\x8b"
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_UNSUPPORTED = {  # formats that would pass for tables of text
    "JSON": rb'\s*(\{\s*"|\[\s*[\[{])',
    "XML or HTML": rb"\s*<(\?xml|!DOCTYPE|!doctype|html)",
    "VCF": rb"##fileformat=VCF",
    "FASTQ": rb"@.*\n[ACGTN]+(\r?\n\+|$)",
}
_FORMATS_OF_OPTION = {
    "header": ("csv", "xlsx"),
    "skip_lines": ("csv", "xlsx"),
    "separator": ("csv",),
    "decimal": ("csv", "xlsx"),
    "sheet": ("xlsx",),
    "variable": ("npz", "mat"),
    "label_variable": ("npz", "mat"),
    "transpose": ("npy", "idx", "npz", "sparse npz", "mat"),
}


def open_source(file: IO[bytes], options: ReadOptions) -> Source:
    gzipped = _head(file).startswith(_GZIP_MAGIC)
    if gzipped:
        file = _gunzip(file, options.max_bytes)
    size = file.seek(0, 2)
    check_bytes(size, options.max_bytes)
    if not size:
        raise InvalidData("The file is empty. Send at least one row.")
    source = _read(file, options)
    source.reading.gzipped = gzipped
    check_columns(source.width)
    _check_options_apply(options, source.reading.format)
    source.names = source.names and tuple(map(composed, source.names))
    _check_names(source.names or ())
    return source


def _read(file: IO[bytes], options: ReadOptions) -> Source:
    head = _head(file)
    if head.startswith(arrays.NPY_MAGIC):
        return arrays.read(file, arrays.npy_header(file), options, Reading(format="npy"))
    if head.startswith(arrays.IDX_MAGIC):
        return arrays.read(file, arrays.idx_header(file), options, Reading(format="idx"))
    if head.startswith(npz.ZIP_MAGIC):
        with npz.open_zip(file, options.max_bytes) as archive:
            is_workbook = not _WORKBOOK_MEMBERS.isdisjoint(archive.namelist())
        if is_workbook:
            return converted.read_workbook(file, options)
        return npz.read(file, options, Reading(format="npz"))
    if head.startswith(converted.XLS_MAGIC):
        return converted.read_workbook(file, options)
    if head.startswith(converted.MATLAB_MAGIC):
        return converted.read_matlab(file, options)
    if parquet.is_parquet(head):
        return parquet.read(file, options)
    for name, start in _UNSUPPORTED.items():
        if re.match(start, head):
            raise InvalidData(
                f"The file is {name}, which is not read. Save it as a table with one row for each example."
            )
    if fasta.START.match(head):
        return fasta.read(file, options)
    return text.read(file, options)


def _check_options_apply(options: ReadOptions, file_format: str) -> None:
    for option in options.model_dump(include=set(_FORMATS_OF_OPTION), exclude_defaults=True):
        if file_format not in _FORMATS_OF_OPTION[option]:
            raise InvalidData(f"The file is {file_format}, to which `{option}` does not apply. Leave it out.")


def _check_names(names: tuple[str, ...]) -> None:
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated:
        raise InvalidData(f"The header has duplicate names: {listed(repeated)}. Give each column its own.")
    for name in names:
        if "\0" in name or len(name) > MAX_WORD_LENGTH:
            raise InvalidData(f"The name {shown(name)} holds a NUL, or is longer than {MAX_WORD_LENGTH:,} characters.")


def _gunzip(file: IO[bytes], max_bytes: int) -> IO[bytes]:
    content = spool.temporary_file()
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as stream:
            while chunk := stream.read(2**20):
                check_bytes(content.tell() + len(chunk), max_bytes)
                content.write(chunk)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidData("The gzip file is truncated, damaged or has trailing bytes. Compress it again.") from None
    return content


def _head(file: IO[bytes]) -> bytes:
    """Return the file's first bytes, and leave it at its start."""
    file.seek(0)
    head = file.read(256)
    file.seek(0)
    return head
