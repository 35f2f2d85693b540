"""Workbooks, read as CSV, and MATLAB files, read as npz, after `convert` has made them so."""

import json
import os
import re
import subprocess
import sys
from typing import IO, Any

from hypnic.data.limits import check_bytes
from hypnic.data.readers import spool
from hypnic.data.readers.formats import converter as convert
from hypnic.data.readers.formats import npz
from hypnic.data.readers.formats.text import reader as text
from hypnic.data.readers.source import Source, Wishes
from hypnic.data.spelling import listed, shown
from hypnic.errors import InvalidData, OverLimit
from hypnic.schemas.datasets import Reading

XLS = b"\xd0\xcf\x11\xe0"
MATLAB = (b"MATLAB 5.0 MAT", b"MATLAB 7.0 MAT", b"MATLAB 7.3 MAT")
SECONDS = 600


def read_workbook(file: IO[bytes], wishes: Wishes) -> Source:
    wanted = wishes.options.sheet
    table, found = _converted(file, "xlsx", wanted, wishes.max_bytes)
    if not found["sheet"]:
        which = f"no sheet {shown(wanted)} with cells in it" if wanted else "only empty sheets"
        raise InvalidData(f"The workbook has {which}. Its sheets are {listed(found['sheets'])}.")
    options = wishes.options.model_copy(update={"separator": ",", "encoding": "utf-8"})
    source = text.read(table, wishes._replace(options=options))
    source.reading.format, source.reading.sheet, source.reading.separator = "xlsx", found["sheet"], None
    if others := [name for name in found["sheets"] if name != found["sheet"]]:
        source.reading.notes.append(f"These sheets were not read: {listed(others)}.")
    return source


def read_matlab(file: IO[bytes], wishes: Wishes) -> Source:
    archive, found = _converted(file, "mat", None, wishes.max_bytes)
    if not found["variables"]:
        raise InvalidData("The MATLAB file holds no matrix. Take it out of its struct or table, and save it with -v7.")
    return npz.read(archive, wishes, Reading(format="mat"))


def _converted(file: IO[bytes], kind: str, wanted: str | None, max_bytes: int) -> tuple[IO[bytes], Any]:
    file.seek(0)
    command = [sys.executable, "-P", convert.__file__, json.dumps([kind, wanted, max_bytes])]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread's buffer would count against the limit
    with spool.copied(file) as given:
        output = spool.temporary()
        try:
            done = subprocess.run(
                command, stdin=given, stdout=output, stderr=subprocess.PIPE, env=environment, timeout=SECONDS
            )
        except subprocess.TimeoutExpired:
            raise OverLimit(f"The {kind} file took more than the limit of {SECONDS} s to read. Send CSV.") from None
    check_bytes(output.seek(0, 2) + 1, max_bytes)  # it could write no more than the limit
    if done.returncode == convert.TOO_LARGE or re.search(b"memory allocation of|Cell limit exceeded", done.stderr):
        raise OverLimit(f"The {kind} file has more cells than can be held at once. Send CSV, Parquet or npy.")
    if done.returncode:
        raise InvalidData(f"The {kind} file is truncated, damaged or encrypted. Save it again.")
    return output, json.loads(done.stderr.splitlines()[-1])
