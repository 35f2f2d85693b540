import itertools
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from sqlalchemy import select

from hypnic.errors import Conflict, NotFound, OverQuota
from hypnic.schemas.jobs import Failure, Status, Stop
from hypnic.store.catalog import deletion
from hypnic.store.catalog.access import oldest_first
from hypnic.store.database.tables import (
    BlobRow,
    CheckpointRow,
    DatasetRow,
    EventRow,
    JobRow,
    MetricRow,
    ModelRow,
    UserRow,
)
from hypnic.store.queue import history, jobs

CRASHED = Failure(code="crashed", detail="")


def rows_of(lab, table, job):
    with lab.database.read() as session:
        return oldest_first(session, table, job, 0, 1000)


def test_a_live_lease_is_left_alone(lab):
    lab.submit(), lab.submit()
    live, dead = lab.claim(), lab.claim()
    assert (lab.expire(dead), lab.job(live.job_id).status) == (Status.QUEUED, Status.RUNNING)


def test_an_expired_claim_cannot_write_before_or_after_the_next(lab):
    job = lab.submit()
    lab.expire(stale := lab.claim())
    with pytest.raises(jobs.ClaimLost):
        lab.checkpoint(stale)
    assert lab.claim().attempt == 2
    with pytest.raises(jobs.ClaimLost):
        lab.checkpoint(stale)
    assert rows_of(lab, CheckpointRow, job) == rows_of(lab, MetricRow, job) == []


def test_three_crashes_with_no_checkpoint_between_them_fail_the_job_until_it_is_resumed(lab):
    job = lab.submit()
    statuses = []
    for saves in (False, False, True, False, False):
        claim = lab.claim()
        if saves:
            lab.checkpoint(claim)
        statuses.append(lab.expire(claim))
    assert statuses == [Status.QUEUED] * 4 + [Status.FAILED]
    assert (lab.job(job).error.code, "stopped answering" in lab.job(job).error.detail) == ("crashed", True)
    assert lab.as_owner(job, jobs.resume) == lab.expire(lab.claim()) == Status.QUEUED
    assert (lab.job(job).error, lab.job(job).finished_at, len(rows_of(lab, CheckpointRow, job))) == (None, None, 1)


def test_a_failed_job_cannot_be_resumed_without_its_data(lab):
    job = lab.submit()
    lab.as_worker(lab.claim(), jobs.fail, CRASHED)
    with lab.database.write() as session:
        deletion.delete_input(session, session.get(DatasetRow, lab.dataset("one")))
    with pytest.raises(Conflict, match="no data set"):
        lab.as_owner(job, jobs.resume)


@pytest.mark.parametrize(("asked", "status"), jobs.STOPS_AS.items())
def test_an_owners_request_outlasts_a_drain_and_a_crash(lab, asked, status):
    job = lab.submit()
    claim = lab.claim()
    lab.as_owner(job, jobs.stop, asked)
    lab.as_worker(claim, lambda _, job: jobs.ask_to_requeue(job))
    assert (lab.expire(claim), lab.job(job).crashes, lab.claim()) == (status, 0, None)


def test_resuming_overtakes_a_pause_but_not_a_cancel(lab):
    job = lab.submit()
    claim = lab.claim()
    lab.as_owner(job, jobs.stop, Stop.PAUSE)
    lab.as_owner(job, jobs.resume)
    assert lab.as_worker(claim, jobs.release) == Status.QUEUED
    lab.claim()
    lab.as_owner(job, jobs.stop, Stop.CANCEL)
    for change in ([jobs.resume], [jobs.stop, Stop.PAUSE]):
        with pytest.raises(Conflict, match="been cancelled"):
            lab.as_owner(job, *change)


def test_a_cancel_that_arrives_after_the_last_batch_still_leaves_no_model(lab):
    job = lab.submit()
    claim = lab.claim()
    lab.as_owner(job, jobs.stop, Stop.CANCEL)
    lab.succeed(claim)
    assert (lab.job(job).status, lab.get(ModelRow, lab.job(job).model)) == (Status.CANCELLED, None)
    with lab.database.read() as session:
        assert len(session.scalars(select(BlobRow)).all()) == 2  # the data set and the checkpoint


def test_only_stage_ends_and_the_latest_checkpoint_are_kept_and_a_repeated_write_doubles_no_metric(lab):
    job = lab.submit()
    claim = lab.claim()
    for ends_stage in (False, True, False, False):
        lab.checkpoint(claim, ends_stage)
    assert [(row.id, row.ends_stage) for row in rows_of(lab, CheckpointRow, job)] == [(5, True), (7, False)]
    assert [event.name for event in rows_of(lab, EventRow, job)].count("metric") == 1
    with lab.database.read() as session:
        assert history.last_checkpoint(session, job).id == 7


def test_a_job_waits_for_the_model_that_it_names(lab):
    parent = lab.submit()
    child = lab.submit(after=parent, priority=9)
    claim = lab.claim()
    assert (claim.job_id, lab.claim()) == (parent, None)
    assert (lab.waiting(child).code, parent in lab.waiting(child).detail) == ("dependency", True)
    lab.succeed(claim)
    assert lab.claim().job_id == child


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_whole_pipeline_fails_with_its_first_job_and_names_it(lab, cancelled):
    first = lab.submit()
    second = lab.submit(after=first)
    dependants = [second, lab.submit(after=second), paused := lab.submit(after=first)]
    lab.as_owner(paused, jobs.stop, Stop.PAUSE)
    lab.as_owner(first, jobs.stop, Stop.CANCEL) if cancelled else lab.as_worker(lab.claim(), jobs.fail, CRASHED)
    detail = f"It depends on the job {first}, which {'was cancelled' if cancelled else 'failed'}."
    assert [lab.job(job).error for job in dependants] == [Failure(code="dependency_failed", detail=detail)] * 3
    with pytest.raises(NotFound, match=first):
        lab.submit(after=first)


def test_a_failed_pipeline_is_resumed_from_its_first_job(lab):
    first = lab.submit()
    second = lab.submit(after=first)
    lab.as_worker(lab.claim(), jobs.fail, CRASHED)
    with pytest.raises(Conflict, match=first):
        lab.as_owner(second, jobs.resume)
    lab.as_owner(first, jobs.resume), lab.as_owner(second, jobs.resume)
    assert lab.job(second).waits_for == first


ACTIONS = ["submit", "follow", "claim", "claim", "cancel", "pause", "resume", "release", "expire", "fail", "succeed"]
_examples = itertools.count()


@hypothesis_settings(
    max_examples=8, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 99)), min_size=40, max_size=40))
def test_no_order_of_events_breaks_the_rules(lab, steps):
    user = f"user-{next(_examples)}"
    lab.allow(user, max_running=2, max_queued=5)
    worker, submitted, claims = lab.worker(slots=9), [lab.submit(user)], []
    claims.append(lab.claim(worker))
    actions = {
        "submit": lambda job, _: submitted.append(lab.submit(user)),
        "follow": lambda job, _: submitted.append(lab.submit(user, after=job)),
        "claim": lambda job, _: claims.extend(filter(None, [lab.claim(worker)])),
        "cancel": lambda job, _: lab.as_owner(job, jobs.stop, Stop.CANCEL),
        "pause": lambda job, _: lab.as_owner(job, jobs.stop, Stop.PAUSE),
        "resume": lambda job, _: lab.as_owner(job, jobs.resume),
        "release": lambda _, claim: lab.as_worker(claim, jobs.release),
        "expire": lambda _, claim: lab.expire(claim),
        "fail": lambda _, claim: lab.as_worker(claim, jobs.fail, CRASHED),
        "succeed": lambda _, claim: lab.succeed(claim),
    }
    final = {}
    for action, pick in steps:
        with suppress(Conflict, NotFound, OverQuota, jobs.ClaimLost):
            actions[action](submitted[pick % len(submitted)], claims[-2:][pick % len(claims[-2:])])
        with lab.database.read() as session:
            owner = session.get(UserRow, lab.user(user))
            rows = {row.model: row for row in session.scalars(select(JobRow).filter_by(owner_id=owner.id))}
        counts = Counter(row.status for row in rows.values())
        assert (owner.queued, owner.running, owner.paused) == (counts["queued"], counts["running"], counts["paused"])
        assert owner.running <= 2
        for row in rows.values():
            assert final.get(row.id, row.status) == row.status
            if row.status in (Status.SUCCEEDED, Status.CANCELLED):
                final[row.id] = row.status
            if (parent := rows.get(row.parent)) and parent.status != Status.SUCCEEDED:
                assert row.attempt == 0
                assert row.status.finished or (row.waits_for == parent.id and not parent.status.finished)
    lab.allow(user, max_running=0)
