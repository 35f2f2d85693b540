"""Reading and writing the user's files."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import IOBase
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

FilePath = str | os.PathLike[str]

CHUNK_BYTES = 2**20  # read at once


def is_file(value: object) -> bool:
    """Return whether the value is a path or an open file."""
    return isinstance(value, str | os.PathLike | IOBase)


def open_input(file: Any) -> BinaryIO:
    """Open a path, `-` for standard input, or an open file, so that a retry can read it again.

    A regular file is streamed. Anything else can be read only once, so it is copied first.
    """
    if file == "-":
        return spooled(sys.stdin.buffer)
    if isinstance(file, IOBase):
        return spooled(file)
    path = Path(file).expanduser()
    if path.is_file():
        return path.open("rb")
    with path.open("rb") as stream:
        return spooled(stream)


def spooled(stream: Any) -> BinaryIO:
    """Return a temporary file with the rest of a stream of bytes or of text in it."""
    file = TemporaryFile()  # noqa: SIM115
    while chunk := stream.read(CHUNK_BYTES):
        file.write(chunk.encode() if isinstance(chunk, str) else chunk)
    file.seek(0)
    return file


@contextmanager
def write_atomically(file: FilePath) -> Iterator[BinaryIO]:
    """Write to a temporary file, which replaces `file` only if the block succeeds.

    It is opened first, so a place that cannot be written fails before the work is done.
    """
    path = Path(file).expanduser()
    if path.exists() and not path.is_file():  # such as /dev/stdout
        with path.open("wb") as stream:
            yield stream
        return

    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(file)  # the name that the user knows
        raise
    finally:
        draft.unlink(missing_ok=True)
