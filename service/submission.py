"""From a request to a queued job, refusing at once whatever can already be seen to fail."""

import hashlib
import json

from sqlalchemy.orm import Session

from hypnic.errors import Conflict
from hypnic.planning.catalog import DatasetEntry, ModelEntry
from hypnic.planning.checks import check_plan, data_bytes
from hypnic.planning.kinds import make_plan
from hypnic.schemas.jobs import JobRequest
from hypnic.schemas.options import DeviceKind
from hypnic.settings import Settings
from hypnic.spec.layout import Profile
from hypnic.store.catalog import aliases, users
from hypnic.store.catalog.access import find, find_model_or_job, owned
from hypnic.store.database.tables import BlobRow, DatasetRow, JobRow, new_id
from hypnic.store.queue import jobs


def submit(session: Session, settings: Settings, owner_id: str, request: JobRequest, key: str | None) -> JobRow:
    """Plan a job and queue it. If the idempotency key has already made one from this request, return that one."""
    users.lock(session, owner_id)
    earlier = session.scalar(owned(JobRow, owner_id).filter_by(idempotency_key=key)) if key else None
    if earlier:
        if not _was_made_from(earlier, request):
            raise Conflict(f"This Idempotency-Key has already made the job {earlier.id}, from another request.")
        return earlier

    catalog = _UserCatalog(session, owner_id)
    plan = make_plan(request, catalog)
    check_plan(plan, catalog, settings.max_parameters)
    footprint = plan.footprint()
    job = JobRow(
        id=new_id("job"),
        owner_id=owner_id,
        plan=plan,
        model=new_id("model") if plan.makes_model else None,
        idempotency_key=key,
        request_digest=_digest(request),
        device=request.device,
        priority=request.priority,
        memory_bytes=footprint.memory_bytes(data_bytes(plan, catalog)),
        storage_bytes=footprint.storage_bytes(),
    )
    jobs.submit(session, job)
    return job


class _UserCatalog:
    """The data sets and models that one user's job may read."""

    def __init__(self, session: Session, user_id: str) -> None:
        self._session = session
        self._user_id = user_id
        self._datasets: dict[str, DatasetEntry] = {}

    def dataset(self, id: str) -> DatasetEntry:
        if id not in self._datasets:
            row = find(self._session, DatasetRow, self._user_id, id, lock=True)
            blob = self._session.get_one(BlobRow, row.blob_id)
            label_column = row.reading.label_column if row.reading else None
            name = label_column if isinstance(label_column, str) else None
            self._datasets[id] = DatasetEntry(id, Profile.model_validate(row), blob.digest, blob.size, name)
        return self._datasets[id]

    def model(self, name: str) -> ModelEntry:
        id = aliases.resolve(self._session, self._user_id, name)
        row = find_model_or_job(self._session, self._user_id, id)
        return ModelEntry(id, row.spec.private(), row.dataset, row.held_out)


def _digest(request: JobRequest) -> str:
    """Return a hash of only what the user sent, so that it outlives new options and changed defaults."""
    sent = request.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    return _sha256(json.dumps([request.kind, sent], sort_keys=True))


def _was_made_from(job: JobRow, request: JobRequest) -> bool:
    if job.digested_defaults is None:
        return job.request_digest == _digest(request)
    # A job stored by Hypnic 0.1 or 0.2 has a hash of this text, with that release's defaults in it.
    fields = job.digested_defaults | request.model_dump(exclude_unset=True, exclude_none=True)
    fields["device"] = DeviceKind(fields["device"])
    return job.request_digest == _sha256(ascii([type(request).__name__, fields]))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
