"""From a request to a queued job, refusing at once whatever can already be seen to fail."""

import hashlib

from sqlalchemy import select
from sqlalchemy.orm import Session

from hypnic.data.columns import transform
from hypnic.errors import Conflict
from hypnic.schemas.jobs import Kind
from hypnic.schemas.options import AnyJobRequest
from hypnic.service import blueprints
from hypnic.service.footprint import FLOAT_BYTES, Footprint
from hypnic.settings import Settings
from hypnic.spec.layout import Profile
from hypnic.store.catalog import users
from hypnic.store.catalog.access import find, owned
from hypnic.store.database.tables import BlobRow, DatasetRow, JobRow, new_id
from hypnic.store.queue import jobs


def submit(session: Session, settings: Settings, owner_id: str, request: AnyJobRequest, key: str | None) -> JobRow:
    """The same idempotency key gives the same job."""
    users.lock(session, owner_id)
    digest = hashlib.sha256(ascii([type(request).__name__, request.model_dump()]).encode()).hexdigest()
    if key and (earlier := session.scalar(owned(JobRow, owner_id).where(JobRow.idempotency_key == key))):
        if earlier.request_digest != digest:
            raise Conflict(f"This Idempotency-Key has already made the job {earlier.id}, from another request.")
        return earlier

    job = blueprints.draw_up(session, request, find(session, DatasetRow, owner_id, request.dataset))
    datasets = [find(session, DatasetRow, owner_id, id) for id in job.datasets]
    for dataset in datasets:
        transform.check_dataset(job.transform, Profile.model_validate(dataset))
    footprint = Footprint.of(job)
    footprint.check(settings.max_parameters)
    data_bytes = sum(session.scalars(select(BlobRow.size).where(BlobRow.id.in_(each.blob_id for each in datasets))))
    if not job.transform.scale:  # the job makes units of all its rows at once
        data_bytes += FLOAT_BYTES * job.transform.units * sum(each.rows for each in datasets)

    job.id, job.owner_id, job.model = new_id("job"), owner_id, None if job.kind == Kind.EVALUATE else new_id("model")
    job.idempotency_key, job.request_digest = key, digest
    job.device, job.priority = request.device, request.priority
    job.memory_bytes, job.storage_bytes = footprint.memory_bytes(data_bytes), footprint.storage_bytes
    jobs.submit(session, job)
    return job
