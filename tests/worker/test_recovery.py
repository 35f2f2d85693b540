"""Whatever happens to the processes, a job ends once, with the weights and metrics of an undisturbed run."""

import os
import signal

import pytest

from tests.deployments import TRAINER, alive, bars, embedded, production
from tests.servers import wait_for

SETTINGS = {"HYPNIC_LEASE_SECONDS": "3", "HYPNIC_CHECKPOINT_SECONDS": "0.3"}
# Long enough to outlast two shutdowns on a fast machine, since a job trains on until it hears of one.
REQUEST = {"hidden": [30, 20], "epochs": 60, "batch_size": 1, "sampler": "pcd", "learning_rate": 0.005, "seed": 7}


def submit(api):
    return api.submit("pretrain", dataset=api.upload(*bars(2000)), **REQUEST)


def progress_is_saved(api, job):
    """Wait until the job is running and has saved a checkpoint since this call."""
    path = f"/jobs/{job['id']}/checkpoints"
    before = api.everything(path)
    wait_for(lambda: api.everything(path) != before)
    assert api.job(job)["status"] == "running"


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    with embedded(tmp_path_factory.mktemp("home")) as server:
        return server.api.outcome(submit(server.api))


@pytest.fixture
def stack(tmp_path, postgres, redis):
    with production(tmp_path, postgres, redis, **SETTINGS) as server:
        yield server


@pytest.fixture
def up(tmp_path):
    with embedded(tmp_path, **SETTINGS) as server:
        yield server


@pytest.mark.parametrize("mode", ["up", "stack"])
def test_killing_everything(request, mode, undisturbed):
    server = request.getfixturevalue(mode)
    job = submit(server.api)
    progress_is_saved(server.api, job)
    server.kill()
    server.start()
    assert server.api.outcome(job) == undisturbed
    assert server.api.reasons(job) == ["Its worker stopped answering."]


def test_ctrl_c_or_the_death_of_up_leaves_no_process_and_loses_no_work(up, undisturbed):
    job = submit(up.api)
    for interruption in (signal.SIGINT, signal.SIGKILL):
        progress_is_saved(up.api, job)
        processes = up.processes()
        os.killpg(up.roots[0].pid, interruption)
        up.roots[0].wait(60)
        if interruption == signal.SIGINT:
            assert not any(map(alive, processes))
            assert not (up.home / "server.url").exists()
        wait_for(lambda processes=processes: not any(map(alive, processes)))
        up.start()
    assert up.api.outcome(job) == undisturbed
    assert (up.api.job(job)["attempt"], up.api.reasons(job)) == (3, [])


def test_killing_the_training_process_and_then_the_worker(up, undisturbed):
    job = submit(up.api)
    for victim in (TRAINER, "--device"):
        progress_is_saved(up.api, job)
        (trainer,), (process,) = up.processes(TRAINER), up.processes(victim)
        process.kill()
        wait_for(lambda trainer=trainer: not alive(trainer))
    assert up.api.outcome(job) == undisturbed
    assert up.api.reasons(job) == [
        "Its process was killed, perhaps for want of memory.",
        "Its worker stopped answering.",
    ]


def test_a_frozen_training_process_does_not_hold_up_its_worker(up, undisturbed):
    job = submit(up.api)
    progress_is_saved(up.api, job)
    (frozen,) = up.processes(TRAINER)
    frozen.suspend()
    assert up.api.outcome(job) == undisturbed
    assert not alive(frozen)


def test_a_job_comes_back_from_the_only_worker_on_sigterm_and_on_its_death(stack, undisturbed):
    job = submit(stack.api)
    progress_is_saved(stack.api, job)
    stack.roots[1].terminate()
    assert stack.roots[1].wait(60) == 0
    assert stack.api.job(job)["status"] == "queued"
    stack.run(["worker"])
    assert stack.api.outcome(job) == undisturbed
    assert stack.api.reasons(job) == []

    orphan = submit(stack.api)  # with the last worker dead, the API takes its job back
    progress_is_saved(stack.api, orphan)
    for process in stack.processes("worker"):
        process.kill()
    assert stack.api.reaches(orphan, "queued")["waiting"]["code"] == "no_worker"
