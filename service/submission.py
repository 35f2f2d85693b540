"""From a request to a queued job, refusing at once whatever can already be seen to fail."""

import hashlib

from sqlalchemy import select
from sqlalchemy.orm import Session

from hypnic.data import split, transform
from hypnic.errors import Conflict, InvalidRequest
from hypnic.schemas.datasets import Profile
from hypnic.schemas.jobs import Kind
from hypnic.schemas.options import PretrainRequest, WakeSleepRequest
from hypnic.service import defaults
from hypnic.service.footprint import Footprint
from hypnic.settings import Settings
from hypnic.store import jobs, users
from hypnic.store.access import find, find_model_or_job, owned
from hypnic.store.tables import BlobRow, DatasetRow, JobRow, new_id


def submit(
    session: Session, settings: Settings, owner_id: str, request: PretrainRequest | WakeSleepRequest, key: str | None
) -> JobRow:
    """The same idempotency key gives the same job."""
    users.lock(session, owner_id)
    digest = hashlib.sha256(ascii(request.model_dump()).encode()).hexdigest()
    if key and (earlier := session.scalar(owned(JobRow, owner_id).where(JobRow.idempotency_key == key))):
        if earlier.request_digest != digest:
            raise Conflict(f"This Idempotency-Key has already made the job {earlier.id}, from another request.")
        return earlier

    datasets = [dataset := find(session, DatasetRow, owner_id, request.dataset)]
    if isinstance(request, PretrainRequest):
        job = _pretraining(request, dataset)
    else:
        job = _wake_sleep(session, request, dataset)
    if isinstance(job.options.validation, str):
        if job.options.validation == dataset.id:
            raise InvalidRequest("validation: This is the training set. Give another data set, or a fraction.")
        datasets.append(validation := find(session, DatasetRow, owner_id, job.options.validation))
        transform.check_dataset(job.transform, Profile.model_validate(validation))
    footprint = Footprint.of(job)
    footprint.check(settings.max_parameters)
    data_bytes = sum(session.scalars(select(BlobRow.size).where(BlobRow.id.in_(each.blob_id for each in datasets))))

    job.id, job.model, job.owner_id, job.dataset = new_id("job"), new_id("model"), owner_id, dataset.id
    job.idempotency_key, job.request_digest = key, digest
    job.device, job.priority = request.device, request.priority
    job.memory_bytes, job.storage_bytes = footprint.memory_bytes(data_bytes), footprint.storage_bytes
    jobs.submit(session, job)
    return job


def _pretraining(request: PretrainRequest, dataset: DatasetRow) -> JobRow:
    fitted = transform.fit(Profile.model_validate(dataset), use_labels=request.use_labels)
    validation = split.default_fraction(dataset.rows)
    options = defaults.for_pretraining(request, dataset.rows, validation, labelled=bool(fitted.classes))
    return JobRow(kind=Kind.PRETRAIN, hidden=request.hidden, transform=fitted, options=options)


def _wake_sleep(session: Session, request: WakeSleepRequest, dataset: DatasetRow) -> JobRow:
    parent = find_model_or_job(session, dataset.owner_id, request.model)
    transform.check_dataset(parent.transform, Profile.model_validate(dataset))
    # Holding out more than the parent did would validate on rows that it has learned.
    validation = parent.held_out if parent.dataset == dataset.id else split.default_fraction(dataset.rows)
    options = defaults.for_wake_sleep(request, dataset.rows, validation)
    return JobRow(
        kind=Kind.WAKE_SLEEP, parent=request.model, hidden=parent.hidden, transform=parent.transform, options=options
    )
