"""Users' files: read as they are sent, and written whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

File = str | os.PathLike[str]


def opened(file: File) -> BinaryIO:
    path = Path(file).expanduser()
    return path.open("rb") if path.is_file() else BytesIO(path.read_bytes())  # a pipe cannot be read again for a retry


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
