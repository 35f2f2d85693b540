"""Watching a training process through one attempt, and deciding when it has had long enough."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from hypnic.settings import Settings
from hypnic.store.database.connections import OUTAGE, Database
from hypnic.store.queue import jobs
from hypnic.store.queue.jobs import Claim
from hypnic.store.queue.reconciler import GRACE_SECONDS
from hypnic.worker.messages import Ending, Message, Pulse
from hypnic.worker.supervisor.trainer_process import TrainerProcess

LOOK_SECONDS = 0.25
STOP_SECONDS = 1.25  # for a job that is paused or cancelled to reach the end of its batch
DRAIN_SECONDS = 25  # for a job to save a checkpoint, once the worker is told to stop


def watch(
    settings: Settings, database: Database, trainer: TrainerProcess, claim: Claim, closing: threading.Event
) -> Ending:
    """Wait until the attempt ends, or should be ended by force, and return why.

    Time is counted in looks, not by the clock: a worker that has been frozen must not blame its job for the gap.
    """
    # For how many seconds each has been so.
    silent = 0.0  # the process has sent nothing
    lease_lapsed = 0.0
    ignoring_stop = 0.0  # its owner has paused or cancelled the job, and it has not begun to save
    draining = 0.0  # the worker is closing
    is_saving = False
    while True:
        silent += LOOK_SECONDS
        for message in _messages(trainer, LOOK_SECONDS):
            if isinstance(message, Ending):
                return message
            silent = 0
            is_saving = isinstance(message, Pulse) and message.stopping
        with suppress(*OUTAGE), database.read() as session:
            is_leased, request = jobs.lease_of(session, claim)
            lease_lapsed = 0 if is_leased else lease_lapsed + LOOK_SECONDS
            ignoring_stop = ignoring_stop + LOOK_SECONDS if request in jobs.STOPS_AS and not is_saving else 0
        if closing.is_set():
            draining += LOOK_SECONDS

        if silent > settings.stall_seconds:
            return Ending(cause=f"It hung: it made no progress for {settings.stall_seconds:g} seconds.")
        if ignoring_stop >= STOP_SECONDS:
            return Ending(cause="It was stopped in the middle of a long step, so its last checkpoint stands.")
        if lease_lapsed > GRACE_SECONDS or draining > DRAIN_SECONDS:
            return Ending(cause="Its process stopped answering.")


def _messages(trainer: TrainerProcess, seconds: float) -> Iterator[Message]:
    """Yield what the process says in the next `seconds`."""
    deadline = time.monotonic() + seconds
    while message := trainer.listen(max(deadline - time.monotonic(), 0)):
        yield message
