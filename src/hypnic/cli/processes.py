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

MAX_FALSE_STARTS = 3
START_SECONDS = 30  # a child that fails sooner than this never really started

log = structlog.get_logger()


@contextmanager
def spawn(arguments: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """The child stops when its standard input closes: on leaving `with`, or when this process dies, however it does."""
    command = [sys.executable, "-P", "-m", "hypnic", *arguments, "--supervised"]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **options)
    try:
        yield child
    finally:
        child.communicate()  # closes and waits; Popen's own `with` does not wait after a Ctrl-C


def stop_with_parent() -> None:
    """The child's side of `spawn`."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def kept_running(commands: Sequence[Sequence[str]], stopping: threading.Event) -> Iterator[None]:
    """Run each command, and run it again if it ends, until `stopping` is set or the block is left."""
    hopeless: list[str] = []

    def keep(arguments: Sequence[str]) -> None:
        false_starts = 0
        while false_starts < MAX_FALSE_STARTS:
            started = time.monotonic()
            with spawn(arguments) as child:
                while not stopping.wait(0.2) and child.poll() is None:
                    pass
            if stopping.is_set():
                return
            log.warning("a process ended", command=" ".join(arguments), status=child.returncode)
            false_starts = (
                false_starts + 1
                if child.returncode not in (0, -signal.SIGKILL) and time.monotonic() - started < START_SECONDS
                else 0
            )
        hopeless.append(" ".join(arguments))
        os.kill(os.getpid(), signal.SIGTERM)

    keepers = [threading.Thread(target=keep, args=[arguments]) for arguments in commands]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        stopping.set()
        for keeper in keepers:
            keeper.join()
        if hopeless:
            raise Unavailable(f"`hypnic {hopeless[0]}` cannot start. The cause is above.")
