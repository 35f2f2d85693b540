"""The worker's handle on a training process: a crash there takes nothing else down, and a hung one can be killed."""

import json
import select
import signal
import subprocess
import sys
from contextlib import suppress
from typing import IO, cast

from hypnic import machine
from hypnic.errors import Unavailable
from hypnic.settings import Settings
from hypnic.store.queue.jobs import Claim
from hypnic.worker import messages
from hypnic.worker.messages import Ending, Message, Ready


class TrainerProcess:
    def __init__(self, settings: Settings, device: str) -> None:
        machine.share_cores()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hypnic.worker.trainer", device],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,  # or `select` would miss a line that had been read ahead
            start_new_session=True,  # Ctrl-C is for the worker, which lets the job save its work
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._output = cast(IO[bytes], self._process.stdout)
        self._send(settings.model_dump_json())

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def wait_until_ready(self, seconds: float) -> Ready:
        message = self.listen(seconds)
        if isinstance(message, Ready):
            return message
        self.kill()
        cause = message.cause if isinstance(message, Ending) else "It took too long."
        raise Unavailable(f"The training process could not start. {cause}")

    def start(self, claim: Claim) -> None:
        self._send(json.dumps(claim))

    def listen(self, seconds: float) -> Message | None:
        """Return its next message, if one comes in time. Its death is an `Ending`."""
        if not select.select([self._output], [], [], seconds)[0]:
            return None
        line = self._output.readline()
        if line:
            return messages.parse(line)
        code = self._process.wait()
        if code == -signal.SIGKILL:
            return Ending(cause="Its process was killed, perhaps for want of memory.")
        reason = signal.strsignal(-code) if code < 0 else f"status {code}"
        return Ending(cause=f"Its process ended with {reason}.")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _send(self, line: str) -> None:
        with suppress(BrokenPipeError):  # `listen` tells why it died
            self._input.write(f"{line}\n".encode())
