import pytest
from sqlalchemy import func, select

from hypnic.errors import Conflict, OverQuota
from hypnic.schemas.jobs import Failure, Stop
from hypnic.store.catalog import deletion, quotas
from hypnic.store.catalog.deletion import DAY
from hypnic.store.database.tables import ChunkRow, DatasetRow, EventRow, JobRow, MetricRow, ModelRow, UserRow
from hypnic.store.queue import history, jobs


def delete(lab, table, id):
    with lab.database.write() as session:
        (deletion.delete_job if table is JobRow else deletion.delete_input)(session, session.get(table, id))


def stored(lab):
    with lab.database.read() as session:
        return quotas.stored_bytes(session, session.get(UserRow, lab.user("one")))


def test_every_input_of_a_paused_job_is_kept_and_deleting_everything_frees_every_byte(lab):
    first = lab.submit()
    lab.succeed(lab.claim())
    second = lab.submit(after=first, validation=(validation := lab.upload("one")))
    lab.as_owner(second, jobs.stop, Stop.PAUSE)
    needed = [(DatasetRow, lab.dataset("one")), (DatasetRow, validation), (ModelRow, lab.job(first).model)]
    for table, id in needed:
        with pytest.raises(Conflict, match=second):
            delete(lab, table, id)
    lab.as_owner(second, jobs.stop, Stop.CANCEL)
    for table, id in [*needed, (JobRow, first), (JobRow, second)]:
        delete(lab, table, id)
    with lab.database.read() as session:
        left = [session.scalar(select(func.count()).select_from(table)) for table in (ChunkRow, EventRow, MetricRow)]
    assert (stored(lab), left) == (0, [0, 0, 0])


def test_a_queued_job_reserves_its_storage_and_is_never_stopped_by_the_limit(lab):
    lab.submit()
    lab.allow("one", max_bytes=stored(lab) + 10)
    for too_much in (lab.submit, lambda: lab.upload("one")):
        with pytest.raises(OverQuota, match="Delete"):
            too_much()
    lab.allow("one", max_bytes=0)
    lab.succeed(claim := lab.claim())
    assert lab.job(claim.job_id).status == "succeeded"


def test_old_checkpoints_go_by_default_and_old_jobs_only_when_asked(lab):
    def kept(**changes):
        with lab.database.write() as session:
            deletion.delete_old(session, lab.settings.model_copy(update=changes))
            return [session.get(JobRow, id) and bool(history.last_checkpoint(session, id)) for id in ids]

    ids = young, old, failed, running = [lab.submit() for _ in range(4)]
    lab.succeed(lab.claim()), lab.succeed(lab.claim())
    lab.checkpoint(claim := lab.claim())
    lab.as_worker(claim, jobs.fail, Failure(code="crashed", detail=""))
    lab.checkpoint(lab.claim())
    for id, days in [(young, 6), (old, 8), (failed, 8)]:
        lab.set(JobRow, id, finished_at=JobRow.finished_at - days * DAY)
    lab.set(JobRow, running, created_at=0)
    model = lab.job(old).model
    assert kept() == [True, False, True, True]
    assert kept(keep_jobs_days=7) == [True, None, None, True]
    assert lab.get(ModelRow, model)
