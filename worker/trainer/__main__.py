"""The training process. It reads settings and then claims from standard input, and runs their jobs one at a time.

When its standard input closes the worker is dead, and it follows at once.
"""

import gc
import json
import os
import signal
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue

import structlog
import torch

from hypnic import logs, machine
from hypnic.engine.backend import is_out_of_memory
from hypnic.settings import Settings
from hypnic.store.database.connections import Database
from hypnic.store.queue.jobs import Claim
from hypnic.worker.messages import Ending, Message, Pulse, Ready
from hypnic.worker.trainer import devices
from hypnic.worker.trainer.attempt import Attempt

log = structlog.get_logger()


def main(device_name: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager sends it to every process; the worker decides
    worker = _Worker()
    torch.set_flush_denormal(True)  # the velocities of dead units decay into them, and they are very slow
    settings = Settings.model_validate_json(sys.stdin.readline())
    logs.start(settings.log_level)
    device = _usable_device(device_name)
    database = Database(settings)
    threads = min(torch.get_num_threads(), machine.usable_cores())
    torch.set_num_threads(threads)
    ready = Ready(platform=devices.platform_of(device), gpu_uuid=devices.gpu_uuid(device))
    gc.freeze()  # so that collecting after each job does not walk all of torch
    worker.listen()
    worker.tell(ready)

    while True:
        claim = worker.claims.get()
        structlog.contextvars.bind_contextvars(job=claim.job_id, attempt=claim.attempt)
        try:
            Attempt(settings, database, claim, device, threads, worker.tell).run()
        except Exception as error:
            log.exception("job crashed")
            cause = f"{type(error).__name__}; the worker's log has the traceback."
            worker.tell(Ending(cause=cause, out_of_memory=is_out_of_memory(error)))
        else:
            gc.collect()
            torch.cuda.empty_cache()
            worker.tell(Ending())


def _usable_device(name: str) -> torch.device:
    """Return the device, or exit if this machine cannot train on it."""
    if name != "cpu":
        usable = devices.usable_devices()
        if name not in usable:
            sys.exit(f"There is no usable device {name}. This machine has {', '.join(usable)}.")
    return torch.device(name)


class _Worker:
    """The process that started this one."""

    def __init__(self) -> None:
        self.claims: SimpleQueue[Claim] = SimpleQueue()
        self._pipe = os.dup(1)
        os.dup2(2, 1)  # whatever a library prints goes to the log

    def tell(self, message: Message) -> None:
        os.set_blocking(self._pipe, not isinstance(message, Pulse))  # a worker that is frozen must not stop the job
        with suppress(BrokenPipeError, BlockingIOError):
            os.write(self._pipe, f"{message.model_dump_json()}\n".encode())

    def listen(self) -> None:
        """Queue the worker's claims from a thread, which ends this process when the worker has gone."""

        def read() -> None:
            for line in sys.stdin:
                self.claims.put(Claim(*json.loads(line)))
            os._exit(1)

        threading.Thread(target=read, daemon=True).start()


if __name__ == "__main__":
    main(sys.argv[1])
