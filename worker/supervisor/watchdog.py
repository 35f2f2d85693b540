"""Watching a training process through one attempt, and deciding when it has had long enough."""

import threading
import time
from contextlib import suppress

from hypnic.settings import Settings
from hypnic.store.database.connections import OUTAGE, Database
from hypnic.store.queue import jobs
from hypnic.store.queue.jobs import Claim
from hypnic.store.queue.reconciler import GRACE_SECONDS
from hypnic.worker.messages import Ending, Pulse
from hypnic.worker.supervisor.trainer_process import TrainerProcess

LOOK_SECONDS = 0.25
STOP_SECONDS = 1.25  # for a job that is paused or cancelled to reach the end of its batch
DRAIN_SECONDS = 25  # for a job to save a checkpoint, once the worker is told to stop


def watch(
    settings: Settings, database: Database, trainer: TrainerProcess, claim: Claim, closing: threading.Event
) -> Ending:
    """Until the attempt ends, or should be ended by force.

    Time is counted in looks, not by the clock: a worker that has been frozen must not blame its job for the gap.
    """
    silent = lapsed = ignoring = draining = 0.0
    stopping = False
    while True:
        silent += LOOK_SECONDS
        next_look = time.monotonic() + LOOK_SECONDS
        while message := trainer.listen(max(next_look - time.monotonic(), 0)):
            if isinstance(message, Ending):
                return message
            silent, stopping = 0, isinstance(message, Pulse) and message.stopping
        with suppress(*OUTAGE), database.read() as session:
            leased, request = jobs.lease_of(session, claim)
            lapsed = 0 if leased else lapsed + LOOK_SECONDS
            ignoring = ignoring + LOOK_SECONDS if request in jobs.STOPS_AS and not stopping else 0
        draining += LOOK_SECONDS * closing.is_set()

        if silent > settings.stall_seconds:
            return Ending(cause=f"It hung: it made no progress for {settings.stall_seconds:g} seconds.")
        if ignoring >= STOP_SECONDS:
            return Ending(cause="It was stopped in the middle of a long step, so its last checkpoint stands.")
        if lapsed > GRACE_SECONDS or draining > DRAIN_SECONDS:
            return Ending(cause="Its process stopped answering.")
