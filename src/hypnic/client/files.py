"""Users' files: read as they are sent, and written whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, IOBase
from pathlib import Path
from typing import Any, BinaryIO

File = str | os.PathLike[str]


def is_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike | IOBase)


def opened(file: Any) -> BinaryIO:
    """A path, `-` for standard input, or an open file. Only a path to a real file can be read again for a retry."""
    if file == "-" or isinstance(file, IOBase):
        content = (sys.stdin.buffer if file == "-" else file).read()
        return BytesIO(content.encode() if isinstance(content, str) else content)
    path = Path(file).expanduser()
    return path.open("rb") if path.is_file() else BytesIO(path.read_bytes())


@contextmanager
def replacing(file: File) -> Iterator[BinaryIO]:
    """A place that cannot be written fails before the work is done, and failed work leaves the old file as it was."""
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
            error.filename = str(file)
        raise
    finally:
        draft.unlink(missing_ok=True)
