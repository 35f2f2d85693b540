"""The Celery worker of one device. Its slots hand jobs to training processes; it never loads torch itself."""

import os
import socket
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import structlog
from celery.exceptions import SecurityWarning
from celery.signals import setup_logging, worker_shutting_down

from hypnic.broker import TASK, Broker
from hypnic.schemas.options import DeviceKind
from hypnic.settings import Settings
from hypnic.store.database.connections import OUTAGE, Database, with_retries
from hypnic.store.database.tables import WorkerRow, new_id
from hypnic.store.queue import workers
from hypnic.store.queue.reconciler import Reconciler
from hypnic.worker.supervisor import memory
from hypnic.worker.supervisor.slot import START_SECONDS, Slot
from hypnic.worker.supervisor.upkeep import Upkeep

log = structlog.get_logger()


class Worker:
    def __init__(self, settings: Settings, device: str) -> None:
        self.id = new_id("worker")
        self.settings = settings
        self.device = device
        self.database = Database(settings)
        self.broker = Broker(settings)
        self._closing = threading.Event()
        self._slots = [Slot(settings, self.database, device, self._closing) for _ in range(settings.slots)]
        self._upkeep = Upkeep(settings, self.database, self.broker, self._describe, self._closing)

    def run(self) -> None:
        """Run jobs until SIGTERM or SIGINT."""
        with self.serving():
            self._consume()

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Run jobs in the background. Leaving the block saves them and hands them back."""
        threads: list[threading.Thread] = []
        try:
            for slot in self._slots:
                ready = slot.trainer.wait_until_ready(START_SECONDS)  # each says the same of the device
            self._platform = ready.platform
            self._memory = memory.gauge(ready.gpu_uuid)
            with_retries(self._upkeep.report)
            log.info("worker ready", worker=self.id, device=self.device, slots=len(self._slots))
            self._upkeep.start()
            Reconciler(self.database, self.settings.lease_seconds, self._closing).start()
            for slot in self._slots:
                thread = threading.Thread(target=slot.serve, args=[self.id, self._memory], daemon=True)
                thread.start()
                threads.append(thread)
            yield
        finally:
            self._close(threads)

    def _consume(self) -> None:
        """Run Celery's consumer until it shuts down. Each message only wakes the slots."""
        celery = self.broker.celery
        warnings.simplefilter("ignore", SecurityWarning)  # it is about pickled tasks run as root, and we accept none

        @celery.task(name=TASK, shared=False)
        def work() -> None:
            self._wake_slots()

        def stop_claiming(**_: Any) -> None:
            self._closing.set()

        setup_logging.connect(lambda **_: None, weak=False)  # with any listener, Celery leaves our logging alone
        worker_shutting_down.connect(stop_claiming)
        celery.Worker(
            pool="threads",
            concurrency=1,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        ).start()

    def _wake_slots(self) -> None:
        for slot in self._slots:
            slot.woken.set()

    def _close(self, threads: list[threading.Thread]) -> None:
        """Wait for the slots to hand back their jobs, end their processes, and leave the list of workers."""
        self._closing.set()
        self._wake_slots()
        for thread in threads:
            thread.join()  # the upkeep now asks their jobs to stop
        for slot in self._slots:
            slot.trainer.kill()
        self._upkeep.over.set()
        if self._upkeep.is_alive():
            self._upkeep.join()  # or its last report could bring the worker back
        with suppress(*OUTAGE), self.database.write() as session:
            workers.leave(session, self.id)

    def _describe(self) -> WorkerRow:
        free, total = self._memory()
        return WorkerRow(
            id=self.id,
            host=socket.gethostname(),
            pid=os.getpid(),
            device=self.device,
            kind=DeviceKind(self.device.partition(":")[0]),
            platform=self._platform,
            slots=len(self._slots),
            free_bytes=free,
            total_bytes=total,
        )
