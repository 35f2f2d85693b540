"""The things that go wrong. Each is a context, inside which the test submits a job."""

import signal
import time
from contextlib import contextmanager, suppress

import psutil
from sqlalchemy import create_engine, text
from sqlalchemy.exc import OperationalError

from tests.deployments import TRAINER, alive
from tests.servers import listening, wait_for

LEASE_SECONDS = 3
HAS_WORK_TO_LOSE = "stop IS NULL AND jobs.id IN (SELECT job_id FROM checkpoints)"
NEAR_CRASH_LIMIT = "SELECT id FROM jobs WHERE status = 'queued' AND crashes > 1 OR status = 'running' AND crashes > 0"
FULL_DISK = {
    "postgresql": [
        """CREATE OR REPLACE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql
           AS $$ BEGIN RAISE disk_full USING message = '{message}'; END $$;
           CREATE TRIGGER full_disk BEFORE INSERT ON checkpoints FOR EACH ROW EXECUTE FUNCTION full_disk()""",
        "DROP TRIGGER full_disk ON checkpoints",
    ],
    "sqlite": [
        "CREATE TRIGGER full_disk BEFORE INSERT ON checkpoints BEGIN SELECT RAISE(ABORT, '{message}'); END",
        "DROP TRIGGER full_disk",
    ],
}


class EmbeddedFaults:
    def __init__(self, server, random):
        self.server, self.random = server, random
        self.need_work = None  # the test's, which submits a job if there is none
        self.engine = create_engine(server.database_url, pool_pre_ping=True)

    def all(self):
        return [getattr(self, name) for name in dir(self) if name.startswith("fault_")]

    @contextmanager
    def fault_kill_trainer(self):
        for trainer in self._busy_worker()[1:]:
            trainer.kill()
        yield

    @contextmanager
    def fault_kill_worker(self):
        worker, *trainers = self._busy_worker()
        worker.kill()
        wait_for(lambda: not any(map(alive, [worker, *trainers])))
        self.server.revive()
        yield

    @contextmanager
    def fault_kill_api(self):
        self._busy_worker()
        api, port = self.random.choice(list(self.server.ports.items()))
        api.kill()
        wait_for(lambda: not alive(api) and not listening(port))
        self.server.revive()
        yield
        wait_for(lambda: listening(port))

    @contextmanager
    def fault_freeze_worker(self):
        with self._frozen(processes := self._busy_worker()):
            self._outlast_lease(processes[0])
        yield

    @contextmanager
    def fault_freeze_worker_in_transaction(self):
        deadline, caught = time.monotonic() + 60, False
        while not caught:
            assert time.monotonic() < deadline, "no transaction was caught"
            with self._frozen(processes := self._busy_worker()):
                if caught := self._holds_a_job_lock(processes[0]):
                    self._outlast_lease(processes[0])
            time.sleep(self.random.uniform(0, 0.02))
        yield

    @contextmanager
    def fault_fail_checkpoints(self):
        self._busy_worker()
        message = f"disk {self.random.getrandbits(32)} is full"
        fill, free = FULL_DISK[self.engine.name]
        self._execute(fill.format(message=message))
        wait_for(lambda: self.need_work() and message in self.server.log.read_text())
        self._execute(free)
        yield

    def _busy_worker(self):
        """A worker whose job has work to lose, and then its training processes.

        It waits while any job is near its limit of crashes with no checkpoint between them, which would rightly fail.
        """

        def busy():
            self.need_work()
            pids = self._workers_running(f"{HAS_WORK_TO_LOSE} AND NOT EXISTS ({NEAR_CRASH_LIMIT})")
            return [worker for worker in self.server.processes("--device") if worker.pid in pids]

        worker = self.random.choice(wait_for(busy))
        return [worker, *(child for child in worker.children() if alive(child) and TRAINER in child.cmdline())]

    def _workers_running(self, which_jobs="true"):
        query = f"SELECT pid FROM workers JOIN jobs ON worker_id = workers.id WHERE status = 'running' AND {which_jobs}"
        with self.engine.connect() as connection:
            return connection.scalars(text(query)).all()

    def _outlast_lease(self, worker):
        """SQLite has one lock, so a worker that froze with it keeps its job."""
        time.sleep(LEASE_SECONDS + 1)

    @contextmanager
    def _frozen(self, processes):
        def send(number):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)

        send(signal.SIGSTOP)
        try:
            yield
        finally:
            send(signal.SIGCONT)

    def _holds_a_job_lock(self, worker):
        wait = "PRAGMA busy_timeout = {}" if self.engine.name == "sqlite" else "SET lock_timeout = {}"
        touch = """UPDATE jobs SET attempt = attempt
                   WHERE status = 'running' AND worker_id IN (SELECT id FROM workers WHERE pid = :pid)"""
        with self.engine.connect() as connection:
            connection.exec_driver_sql(wait.format(300))
            try:
                connection.execute(text(touch), {"pid": worker.pid})
            except OperationalError:
                return True
            finally:
                connection.rollback()
                connection.exec_driver_sql(wait.format(30_000))
        return False

    def _execute(self, statement):
        with self.engine.begin() as connection:
            connection.exec_driver_sql(statement)


class ProductionFaults(EmbeddedFaults):
    def __init__(self, server, random, postgres, redis):
        super().__init__(server, random)
        self.postgres, self.redis = postgres, redis

    @contextmanager
    def fault_restart_redis_empty(self):
        self._busy_worker()
        self.redis.stop()
        yield
        assert self.server.api.get("/readyz").json()["broker"] is False
        self.redis.start()

    @contextmanager
    def fault_freeze_redis(self):
        self._busy_worker()
        with self._frozen([self.redis.process]):
            yield
            assert self.server.api.get("/readyz").json()["broker"] is False

    @contextmanager
    def fault_restart_postgresql(self):
        self._busy_worker()
        self.postgres.stop(self.random.choice(["fast", "immediate"]))
        try:
            assert [self.server.api.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
            assert "hypnic_database_up 0" in self.server.api.get("/metrics").text
            time.sleep(self.random.uniform(0, LEASE_SECONDS + 1))
        finally:
            self.postgres.start()
        yield

    def _outlast_lease(self, worker):
        """Until its job has been taken from it, so that it wakes with a claim that is void."""
        super()._outlast_lease(worker)
        wait_for(lambda: worker.pid not in self._workers_running())
