"""How a client finds the server that runs from a home folder, and is sure that it is that server.

An address alone proves nothing: after a crash, anyone may listen on its port. So a server locks its record for as long
as it holds the port, and the kernel frees the lock however the server ends.
"""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RECORD = "server.url"


@contextmanager
def recorded(home: Path, url: str) -> Iterator[None]:
    """The server's side. It must hold its port from before this block until after it."""
    if running_at(home):  # the first of several APIs stays the one that clients find
        yield
        return
    draft = home / f"{RECORD}.{os.getpid()}"
    with draft.open("w") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        print(url, socket.gethostname(), sep="\n", file=record, flush=True)
        draft.replace(home / RECORD)
        try:
            yield
        finally:
            (home / RECORD).unlink(missing_ok=True)


def running_at(home: Path) -> str | None:
    """The address of this folder's server, if it is running on this machine."""
    try:
        with (home / RECORD).open() as record:
            try:
                fcntl.flock(record, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                url, host = record.read().splitlines()
                return url if host == socket.gethostname() else None  # a shared folder's loopback is not ours
    except OSError:
        pass
    return None


def admin_key(home: Path) -> str:
    return (home / "admin.key").read_text()
