"""The training process. It reads settings and then a claim from standard input, runs that job, and exits.

When its standard input closes the worker is dead, and it follows at once.
"""

import json
import os
import signal
import sys
import threading
from contextlib import suppress

import torch

from hypnic.engine.backend import kernels_for
from hypnic.settings import Settings
from hypnic.store.database import Database
from hypnic.store.jobs import Claim
from hypnic.worker.attempt import Attempt
from hypnic.worker.devices import usable_devices


def main(device: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager sends it to every process; the worker decides
    torch.set_flush_denormal(True)  # the velocities of dead units decay into them, and they are very slow
    settings = Settings.model_validate_json(sys.stdin.readline())
    settings.start_logging()
    if device == "cpu":
        kernels_for(torch.device(device), "auto")  # compiled while no job is waiting
    elif device not in (usable := usable_devices()):
        sys.exit(f"There is no usable device {device}. This machine has {', '.join(usable)}.")
    database = Database(settings)
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), b"ready\n")

    if line := sys.stdin.readline():
        threading.Thread(target=_exit_with_worker, daemon=True).start()
        Attempt(settings, database, Claim(*json.loads(line)), torch.device(device)).run()
    os._exit(0)  # unloading torch takes half a second


def _exit_with_worker() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1])
