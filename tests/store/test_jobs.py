from concurrent.futures import ThreadPoolExecutor

import pytest

from hypnic.schemas.jobs import Kind, Status
from hypnic.schemas.models import Transform
from hypnic.schemas.options import Options
from hypnic.service.defaults import for_wake_sleep
from hypnic.store import blobs, history, jobs, keys
from hypnic.store.access import in_order
from hypnic.store.tables import BlobRow, CheckpointRow, JobRow, ModelRow, new_id

TRANSFORM = Transform(columns=1, row_shape=[1], column_names=None, classes=[], low=0, high=1, whole_numbers=True)


def submit(database):
    with database.write() as session:
        owner = keys.owner_of(session, keys.issue(session, "someone").key)
        names = {
            "id": new_id("job"),
            "model": new_id("model"),
            "owner_id": owner.id,
            "dataset": "",
            "request_digest": "",
        }
        options = for_wake_sleep(Options(), 1, 0)
        jobs.submit(session, JobRow(kind=Kind.PRETRAIN, hidden=[1], transform=TRANSFORM, options=options, **names))
    return names["id"]


def claim(database, lease_seconds=60):
    with database.write() as session:
        return jobs.claim_next(session, lease_seconds)


def reconcile(database, job_id):
    with database.write() as session:
        jobs.crash_expired(session)
        return session.get(JobRow, job_id)


def checkpoint(database, held, ends_stage=False):
    with blobs.publishing(database, b"state") as (session, blob_id):
        history.add_checkpoint(session, jobs.claimed(session, held), blob_id, "layer-1", 1, ends_stage)


def test_jobs_are_claimed_oldest_first(database):
    ids = [submit(database) for _ in range(3)]
    assert [claim(database) for _ in range(4)] == [*((job_id, 1) for job_id in ids), None]


def test_racing_workers_claim_each_job_once(database):
    ids = [submit(database) for _ in range(20)]
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: claim(database), range(30)))
    assert sorted(held.job_id for held in claims if held) == ids


def test_a_live_lease_is_left_alone(database):
    job_id = submit(database)
    claim(database)
    assert reconcile(database, job_id).status == Status.RUNNING


def test_an_expired_claim_cannot_write_before_or_after_the_next(database):
    job_id = submit(database)
    stale = claim(database, lease_seconds=-1)
    assert reconcile(database, job_id).status == Status.QUEUED
    with pytest.raises(jobs.ClaimLost):
        checkpoint(database, stale)
    assert claim(database).attempt == 2
    with pytest.raises(jobs.ClaimLost):
        checkpoint(database, stale)
    with database.read() as session:
        assert history.last_checkpoint(session, job_id) is None


def test_three_crashes_with_no_checkpoint_between_them_fail_the_job(database):
    job_id = submit(database)
    statuses = []
    for saves in (False, False, True, False, False):
        held = claim(database, lease_seconds=-1)
        if saves:
            checkpoint(database, held)
        statuses.append(reconcile(database, job_id).status)
    assert statuses == [Status.QUEUED] * 4 + [Status.FAILED]
    assert reconcile(database, job_id).error.code == "crashed"


def test_a_cancel_outlasts_a_drain_and_a_crash(database):
    job_id = submit(database)
    held = claim(database, lease_seconds=-1)
    with database.write() as session:
        jobs.cancel(session, job := jobs.claimed(session, held))
        jobs.ask_to_requeue(job)
    assert reconcile(database, job_id).status == Status.CANCELLED
    assert claim(database) is None


def test_a_cancel_that_arrives_after_the_last_batch_still_leaves_no_model(database):
    job_id = submit(database)
    held = claim(database)
    with blobs.publishing(database, b"model") as (session, blob_id):
        jobs.cancel(session, job := jobs.claimed(session, held))
        jobs.succeed(session, job, blob_id)
    assert reconcile(database, job_id).status == Status.CANCELLED
    with database.read() as session:
        assert (session.get(ModelRow, job.model), session.get(BlobRow, blob_id)) == (None, None)


def test_only_stage_ends_and_the_latest_checkpoint_are_kept(database):
    job_id = submit(database)
    held = claim(database)
    for ends_stage in (False, True, False, False):
        checkpoint(database, held, ends_stage)
    with database.read() as session:
        assert [(row.id, row.ends_stage) for row in in_order(session, CheckpointRow, job_id, 0, 9)] == [(4, 1), (6, 0)]
