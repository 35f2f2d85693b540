"""The worker's handle on a training process.

Each job gets its own, started ahead of time: GPU memory comes back when it exits, and a crash takes nothing else down.
"""

import json
import signal
import subprocess
import sys
from contextlib import suppress
from typing import IO, cast

from hypnic.errors import Unavailable
from hypnic.settings import Settings
from hypnic.store.jobs import Claim


class TrainerProcess:
    def __init__(self, settings: Settings, device: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hypnic.worker.trainer", device],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for the worker, which lets the job save its work
        )
        self._ready = False
        self._send(settings.model_dump_json())

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def wait_until_ready(self) -> None:
        if not self._ready and not cast(IO[bytes], self._process.stdout).readline():
            raise Unavailable(f"The training process could not start. {self.wait(None)}")
        self._ready = True

    def start(self, claim: Claim) -> None:
        self._send(json.dumps(claim))

    def wait(self, seconds: float | None) -> str | None:
        """How the process ended, or None if it has not."""
        try:
            code = self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        if code == -signal.SIGKILL:
            return "Its process was killed, perhaps for want of memory."
        return f"Its process ended with {signal.strsignal(-code) if code < 0 else f'status {code}'}."

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _send(self, line: str) -> None:
        with suppress(BrokenPipeError):  # `wait` tells why it died
            cast(IO[bytes], self._process.stdin).write(f"{line}\n".encode())
