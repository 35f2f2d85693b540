"""Running other `hypnic` commands as children that never outlive this process."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import structlog

from hypnic.errors import Unavailable

MAX_FAILED_STARTS = 3
START_SECONDS = 30  # a child that fails sooner than this never really started

log = structlog.get_logger()


@contextmanager
def spawn(arguments: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command for the length of the block.

    The child stops when its standard input closes, which also happens when this process dies, however it does.
    """
    command = [sys.executable, "-P", "-m", "hypnic", *arguments, "--supervised"]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **options)
    try:
        yield child
    finally:
        child.communicate()  # closes and waits; Popen's own `with` does not wait after a Ctrl-C


def stop_with_parent() -> None:
    """In a child of `spawn`, stop this process once its standard input closes."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def keep_running(commands: Sequence[Sequence[str]], stopping: threading.Event) -> Iterator[None]:
    """Run each command, and restart it if it ends, until `stopping` is set or the block is left.

    A command that cannot start stops this whole process.
    """
    failed: list[str] = []

    def supervise(arguments: Sequence[str]) -> None:
        _restart_until_stopped(arguments, stopping)
        if not stopping.is_set():
            failed.append(" ".join(arguments))
            os.kill(os.getpid(), signal.SIGTERM)

    threads = [threading.Thread(target=supervise, args=[arguments]) for arguments in commands]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()
        if failed:
            raise Unavailable(f"`hypnic {failed[0]}` cannot start. The cause is above.")


def _restart_until_stopped(arguments: Sequence[str], stopping: threading.Event) -> None:
    """Run a command again and again. Return once `stopping` is set, or it has failed to start too often in a row."""
    failed_starts = 0
    while failed_starts < MAX_FAILED_STARTS:
        started = time.monotonic()
        with spawn(arguments) as child:
            while child.poll() is None and not stopping.is_set():
                stopping.wait(0.2)
        if stopping.is_set():
            return
        log.warning("a process ended", command=" ".join(arguments), status=child.returncode)

        crashed = child.returncode not in (0, -signal.SIGKILL)  # SIGKILL comes from outside
        if crashed and time.monotonic() - started < START_SECONDS:
            failed_starts += 1
        else:
            failed_starts = 0
