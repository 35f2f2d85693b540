"""A worker in this process, so that a test can set what its device seems to hold. Its training processes are real."""

import os
import resource

import psutil
import pytest

from hypnic.schemas.jobs import Status, Stop
from hypnic.store import blobs
from hypnic.store.database.tables import DatasetRow, JobRow
from hypnic.store.queue import jobs
from hypnic.store.queue.scheduling import Memory
from hypnic.worker.supervisor import memory
from hypnic.worker.supervisor.app import Worker
from tests.deployments import TRAINER, alive
from tests.lab import GIB
from tests.servers import wait_for

pytestmark = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)

ENDLESS = {"epochs": 100_000, "batch_size": 1, "learning_rate": 0.001}
LARGE = {"hidden": [6000, 6000], "batch_size": 1}  # 144 MB in one tensor


def serving(lab, **changes):
    return Worker(lab.settings.model_copy(update=changes), "cpu").serving()


def trainers():
    return [child for child in psutil.Process().children() if alive(child) and TRAINER in child.cmdline()]


def reaches(lab, job, status):
    return wait_for(lambda: (row := lab.job(job)).status == status and row)


def starve(trainer):
    """Its next large allocation really fails."""
    trainer.rlimit(resource.RLIMIT_AS, (trainer.memory_info().vms + 100 * 2**20,) * 2)


def test_slots_divide_the_threads_but_a_begun_job_keeps_its_own(lab, monkeypatch):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it needs two cores")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    begun = lab.submit(**ENDLESS)
    with serving(lab):
        wait_for(lambda: lab.job(begun).progress.fraction)
    assert (lab.job(begun).status, lab.job(begun).environment.threads) == (Status.QUEUED, 2)

    with serving(lab, slots=2):
        processes = trainers()
        reaches(lab, begun, Status.RUNNING)
        for _ in range(3):
            assert reaches(lab, lab.submit(), Status.SUCCEEDED).environment.threads == 1
        assert (lab.job(begun).status, lab.job(begun).environment.threads) == (Status.RUNNING, 2)
        assert trainers() == processes


def test_a_hung_job_is_killed_until_it_fails_and_can_be_paused_and_resumed(lab):
    digest = blobs.describe(lab.database, lab.get(DatasetRow, lab.dataset("one")).blob_id).digest
    with serving(lab, stall_seconds=2):
        os.mkfifo(pipe := lab.settings.home / "cache" / digest)  # opening it never returns
        job = lab.submit()
        reaches(lab, job, Status.RUNNING)
        lab.as_owner(job, jobs.stop, Stop.PAUSE)
        assert reaches(lab, job, Status.PAUSED).crashes == 0

        lab.set(JobRow, job, crashes=jobs.MAX_CRASHES - 1)
        lab.as_owner(job, jobs.resume)
        assert "no progress for 2 seconds" in reaches(lab, job, Status.FAILED).error.detail
        pipe.unlink()
        lab.as_owner(job, jobs.resume)
        assert reaches(lab, job, Status.SUCCEEDED).attempt >= 3


def test_a_job_that_runs_out_of_memory_waits_if_others_hold_some_and_fails_if_none_do(lab, monkeypatch):
    def starved_job():
        reaches(lab, lab.submit(), Status.SUCCEEDED)  # so the process is ready
        starve(*trainers())
        return lab.submit(**LARGE)

    device = {"free": 2 * GIB, "total": 16 * GIB}
    monkeypatch.setattr(memory, "gauge", lambda _: lambda: Memory(**device))
    with serving(lab):
        job = starved_job()
        squeezed = wait_for(lambda: (row := lab.job(job)).attempt and row.status == Status.QUEUED and row)
        assert (squeezed.crashes, lab.waiting(job).code) == (0, "memory")

        device["free"] = device["total"] = int(1.25 * GIB)  # hardly more than the job's estimate
        assert reaches(lab, starved_job(), Status.FAILED).error.code == "out_of_memory"
        reaches(lab, lab.submit(), Status.SUCCEEDED)
        assert lab.job(job).attempt == 1
