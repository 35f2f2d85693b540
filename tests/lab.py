"""The store with no server or worker around it. Each method is one transaction of an API's or a worker's."""

from functools import cache

from sqlalchemy import update

from hypnic.data.columns.transform import profile
from hypnic.data.table import Table
from hypnic.schemas.jobs import Fit, Metric, PretrainRequest, WakeSleepRequest
from hypnic.schemas.users import UserRequest
from hypnic.service import submission
from hypnic.store import blobs
from hypnic.store.catalog import storage, users
from hypnic.store.database.tables import DatasetRow, JobRow, UserRow, WorkerRow, new_id
from hypnic.store.queue import history, jobs, scheduling, waiting, workers
from tests.deployments import bars

GIB = 2**30
FIT = Fit(reconstruction_error=0, free_energy=0, label_error=None)


def metric(epoch):
    place = {"id": epoch, "stage": "layer-1", "epoch": epoch}
    return Metric(**place, training=FIT, validation=None, free_energy_gap=None, rows_per_second=1)


class Lab:
    def __init__(self, settings, database):
        self.settings = settings
        self.database = database
        self.user = cache(self._new_user)
        self.dataset = cache(self.upload)

    def _new_user(self, name):
        with self.database.write() as session:
            return users.create(session, UserRequest(name=name)).id

    def allow(self, user, **allowance):
        self.set(UserRow, self.user(user), **allowance)

    def store(self, content, user="one"):
        with blobs.publishing(self.database, self.user(user), content) as (_, blob_id):
            return blob_id

    def upload(self, user):
        table = Table(bars(100)[0].reshape(100, 16), (16,))
        row = DatasetRow(id=new_id("dataset"), owner_id=self.user(user), name="", **dict(profile(table)))
        storage.add(self.database, row, table.stored())
        return row.id

    def submit(self, user="one", *, after=None, **options):
        """Submit a pretraining job, or one that fine-tunes the model of the job `after`."""
        owner_id = self.user(user)
        options["dataset"] = self.dataset(user)
        if after:
            request = WakeSleepRequest(model=self.job(after).model, **options)
        else:
            request = PretrainRequest(**{"hidden": [2], "epochs": 1} | options)
        with self.database.write() as session:
            return submission.submit(session, self.settings, owner_id, request, None).id

    def get(self, table, id):
        with self.database.read() as session:
            return session.get(table, id)

    def set(self, table, id, **values):
        with self.database.write() as session:
            session.execute(update(table).filter_by(id=id).values(values))

    def job(self, id):
        return self.get(JobRow, id)

    def waiting(self, id):
        with self.database.read() as session:
            return waiting.describe(session, self.settings, [session.get(JobRow, id)])[0].waiting

    def as_owner(self, id, change, *arguments):
        with self.database.write() as session:
            job = jobs.locked(session, session.get(JobRow, id).owner_id, id)
            change(session, job, *arguments)
        return job.status

    def as_worker(self, claim, change, *arguments):
        with self.database.write() as session:
            job = jobs.claimed(session, claim)
            change(session, job, *arguments)
        return job.status

    def worker(self, **fields):
        usual = {"host": "here", "pid": 1, "device": "cpu", "kind": "cpu", "platform": "usual", "slots": 1}
        usual |= {"id": new_id("worker"), "free_bytes": 99 * GIB, "total_bytes": 99 * GIB}
        with self.database.write() as session:
            return workers.report(session, WorkerRow(**usual | fields), 600).id

    def claim(self, worker=None):
        worker = self.get(WorkerRow, worker or self.worker())
        with self.database.write() as session:
            return scheduling.claim_next(session, self.settings, worker.id, worker.free_bytes)

    def make_way(self, worker):
        """Return the id of the job that gives way, once idle workers have had their chance at the queued ones."""
        with self.database.write() as session:
            session.execute(update(JobRow).values(preempts_after=JobRow.preempts_after - jobs.IDLE_WORKERS_SECONDS))
            job = scheduling.make_way(session, self.settings, session.get(WorkerRow, worker))
            return job and job.id

    def run_for(self, claim, seconds):
        self.set(JobRow, claim.job_id, claimed_at=JobRow.claimed_at - seconds)

    def expire(self, claim):
        self.set(JobRow, claim.job_id, lease_ends_at=0)
        with self.database.write() as session:
            jobs.crash_expired(session)
        return self.job(claim.job_id).status

    def checkpoint(self, claim, ends_stage=False):
        with blobs.publishing(self.database, claim.owner_id, b"state") as (session, blob_id):
            job = jobs.claimed(session, claim)
            history.add_metrics(session, job, [metric(1)])
            history.add_checkpoint(session, job, blob_id, "layer-1", 1, ends_stage)

    def succeed(self, claim):
        self.checkpoint(claim)
        with blobs.publishing(self.database, claim.owner_id, b"model") as (session, blob_id):
            jobs.succeed(session, jobs.claimed(session, claim), metric(1), blob_id)
