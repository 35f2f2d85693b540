"""Reading and writing the user's files."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, IOBase
from pathlib import Path
from typing import Any, BinaryIO

FilePath = str | os.PathLike[str]


def is_file(value: object) -> bool:
    """Return whether the value is a path or an open file."""
    return isinstance(value, str | os.PathLike | IOBase)


def open_input(file: Any) -> BinaryIO:
    """Open a path, `-` for standard input, or an open file, so that a retry can read it again.

    A regular file is streamed. Anything else can be read only once, so it is held in memory.
    """
    if file == "-":
        return BytesIO(sys.stdin.buffer.read())
    if isinstance(file, IOBase):
        content = file.read()
        return BytesIO(content.encode() if isinstance(content, str) else content)
    path = Path(file).expanduser()
    if path.is_file():
        return path.open("rb")
    return BytesIO(path.read_bytes())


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
