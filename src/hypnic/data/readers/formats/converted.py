"""Workbooks and MATLAB files. `converter` turns them into CSV and npz in another process, and those are read."""

import json
import os
import re
import subprocess
import sys
from typing import IO, Any

from hypnic.data.limits import check_bytes
from hypnic.data.readers import spool
from hypnic.data.readers.formats import converter, npz
from hypnic.data.readers.formats.text import reader as text
from hypnic.data.readers.source import ReadOptions, Source
from hypnic.data.spelling import listed, shown
from hypnic.errors import InvalidData, OverLimit
from hypnic.schemas.datasets import Reading

XLS_MAGIC = b"\xd0\xcf\x11\xe0"
MATLAB_MAGIC = (b"MATLAB 5.0 MAT", b"MATLAB 7.0 MAT", b"MATLAB 7.3 MAT")
MAX_SECONDS = 600


def read_workbook(file: IO[bytes], options: ReadOptions) -> Source:
    table, report = _convert(file, "xlsx", options.sheet, options.max_bytes)
    sheet = report["sheet"]
    if not sheet:
        finding = f"no sheet {shown(options.sheet)} with cells in it" if options.sheet else "only empty sheets"
        raise InvalidData(f"The workbook has {finding}. Its sheets are {listed(report['sheets'])}.")
    source = text.read(table, options.model_copy(update={"separator": ",", "encoding": "utf-8"}))
    source.reading.format = "xlsx"
    source.reading.sheet = sheet
    source.reading.separator = None
    others = [name for name in report["sheets"] if name != sheet]
    if others:
        source.reading.notes.append(f"These sheets were not read: {listed(others)}.")
    return source


def read_matlab(file: IO[bytes], options: ReadOptions) -> Source:
    archive, report = _convert(file, "mat", None, options.max_bytes)
    if not report["variables"]:
        raise InvalidData("The MATLAB file holds no matrix. Take it out of its struct or table, and save it with -v7.")
    return npz.read(archive, options, Reading(format="mat"))


def _convert(file: IO[bytes], file_format: str, sheet: str | None, max_bytes: int) -> tuple[IO[bytes], Any]:
    """Run the converter. Return its output, and its report of what the file held."""
    command = [sys.executable, "-P", converter.__file__, json.dumps([file_format, sheet, max_bytes])]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread's buffer would count against the limit
    file.seek(0)
    with spool.copy(file) as original:
        output = spool.temporary_file()
        try:
            process = subprocess.run(
                command, stdin=original, stdout=output, stderr=subprocess.PIPE, env=environment, timeout=MAX_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise OverLimit(
                f"The {file_format} file took more than the limit of {MAX_SECONDS} s to read. Send CSV."
            ) from None
    check_bytes(output.seek(0, 2) + 1, max_bytes)  # an output that reaches the limit was cut off there
    out_of_memory = re.search(b"memory allocation of|Cell limit exceeded", process.stderr)
    if out_of_memory or process.returncode == converter.EXIT_TOO_LARGE:
        raise OverLimit(f"The {file_format} file has more cells than can be held at once. Send CSV, Parquet or npy.")
    if process.returncode:
        raise InvalidData(f"The {file_format} file is truncated, damaged or encrypted. Save it again.")
    return output, json.loads(process.stderr.splitlines()[-1])
