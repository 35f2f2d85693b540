"""From a request to a queued job, refusing at once whatever can already be seen to fail."""

import hashlib
from itertools import pairwise

from sqlalchemy.orm import Session

from hypnic.data import split, transform
from hypnic.errors import Conflict, InvalidRequest, OverLimit
from hypnic.schemas.datasets import Profile
from hypnic.schemas.jobs import Kind
from hypnic.schemas.options import PretrainRequest, WakeSleepRequest
from hypnic.service import defaults
from hypnic.settings import Settings
from hypnic.store import jobs
from hypnic.store.access import find, find_model, owned
from hypnic.store.tables import DatasetRow, JobRow, UserRow, new_id


def submit(
    session: Session, settings: Settings, owner_id: str, request: PretrainRequest | WakeSleepRequest, key: str | None
) -> JobRow:
    """The same idempotency key gives the same job."""
    # One submission at a time for each user. The weaker lock does not stop their other rows from being inserted.
    session.get_one(UserRow, owner_id, with_for_update={"key_share": True})
    digest = hashlib.sha256(ascii(request.model_dump()).encode()).hexdigest()
    if key and (earlier := session.scalar(owned(JobRow, owner_id).where(JobRow.idempotency_key == key))):
        if earlier.request_digest != digest:
            raise Conflict(f"This Idempotency-Key has already made the job {earlier.id}, from another request.")
        return earlier

    # The inputs are locked so that none is deleted before the job is there to protect it.
    dataset = find(session, DatasetRow, owner_id, request.dataset, lock=True)
    if isinstance(request, PretrainRequest):
        job = _pretraining(request, dataset)
    else:
        job = _wake_sleep(session, request, dataset)
    if isinstance(job.options.validation, str):
        if job.options.validation == dataset.id:
            raise InvalidRequest("validation: This is the training set. Give another data set, or a fraction.")
        validation = find(session, DatasetRow, owner_id, job.options.validation, lock=True)
        transform.check_dataset(job.transform, Profile.model_validate(validation))
    _check_size(job, settings.max_parameters)

    job.id, job.model, job.owner_id, job.dataset = new_id("job"), new_id("model"), owner_id, dataset.id
    job.idempotency_key, job.request_digest = key, digest
    jobs.submit(session, job)
    return job


def _pretraining(request: PretrainRequest, dataset: DatasetRow) -> JobRow:
    fitted = transform.fit(Profile.model_validate(dataset), use_labels=request.use_labels)
    validation = split.default_fraction(dataset.rows)
    options = defaults.for_pretraining(request, dataset.rows, validation, labelled=bool(fitted.classes))
    return JobRow(kind=Kind.PRETRAIN, hidden=request.hidden, transform=fitted, options=options)


def _wake_sleep(session: Session, request: WakeSleepRequest, dataset: DatasetRow) -> JobRow:
    parent = find_model(session, dataset.owner_id, request.model, lock=True)
    transform.check_dataset(parent.transform, Profile.model_validate(dataset))
    # Holding out more than the parent did would validate on rows that it has learned.
    validation = parent.held_out if parent.dataset == dataset.id else split.default_fraction(dataset.rows)
    options = defaults.for_wake_sleep(request, dataset.rows, validation)
    return JobRow(
        kind=Kind.WAKE_SLEEP, parent=parent.id, hidden=parent.hidden, transform=parent.transform, options=options
    )


def _check_size(job: JobRow, limit: int) -> None:
    sizes = [job.transform.columns, *job.hidden]
    weights = sum(below * above for below, above in pairwise(sizes)) + len(job.transform.classes) * sizes[-1]
    if weights > limit:
        raise OverLimit(f"The model would have {weights:,} weights, and the limit is {limit:,}. Make hidden smaller.")
    if (states := job.options.batch_size * sum(sizes)) > limit:
        raise OverLimit(f"A batch would hold {states:,} unit states, and the limit is {limit:,}. Lower batch_size.")
