"""Finding the server that runs from a home folder, and making sure that it is that server.

An address alone proves nothing: after a crash, anyone may listen on its port. So a server writes its address to a file,
and locks that file for as long as it holds the port. The kernel frees the lock however the server ends.

Clients test the lock with a shared one. With an exclusive one, two clients could take each other for the server.
"""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

if sys.platform != "win32":
    import fcntl

URL_FILE = "server.url"


@contextmanager
def announce(home: Path, url: str) -> Iterator[None]:
    """Let clients find this server. The caller must hold its port from before this block until after it."""
    if server_url(home):  # the first of several APIs stays the one that clients find
        yield
        return
    draft = home / f"{URL_FILE}.{os.getpid()}"
    with draft.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(url, socket.gethostname(), sep="\n", file=file, flush=True)
        draft.replace(home / URL_FILE)
        try:
            yield
        finally:
            (home / URL_FILE).unlink(missing_ok=True)


def server_url(home: Path) -> str | None:
    """Return the address of this folder's server, if it is running on this machine."""
    if sys.platform == "win32":  # where no server runs
        return None
    try:
        with (home / URL_FILE).open() as file:
            if not _is_locked(file.fileno()):
                return None
            url, host = file.read().splitlines()
    except OSError:
        return None
    return url if host == socket.gethostname() else None  # in a shared folder, it may be another machine's loopback


def admin_key(home: Path) -> str:
    return (home / "admin.key").read_text()


def _is_locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False
