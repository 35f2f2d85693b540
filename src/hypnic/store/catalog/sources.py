"""The weights that answer a call: those of a model, of the model that an alias names, or of a job as far as it is."""

from typing import NamedTuple

from sqlalchemy.orm import Session

from hypnic.errors import Conflict
from hypnic.schemas.jobs import Status
from hypnic.store.catalog import aliases
from hypnic.store.catalog.access import find
from hypnic.store.database.tables import BlobRow, JobRow
from hypnic.store.queue import history


class Source(NamedTuple):
    id: str  # the model's, or the job's
    checkpoint: int | None
    blob_id: str
    size: int

    @property
    def name(self) -> str:
        return self.id if self.checkpoint is None else f"{self.id}/checkpoints/{self.checkpoint}"


def find_source(session: Session, user_id: str, name: str) -> Source:
    if name.startswith("job_"):
        job = find(session, JobRow, user_id, name)
        if job.model is None:
            raise Conflict("An evaluate job trains no model.")
        if job.status != Status.SUCCEEDED:
            if (checkpoint := history.last_checkpoint(session, job.id)) is None:
                raise Conflict(f"The job is {job.status}, and has no checkpoint to answer from.")
            return _source(session, job.id, checkpoint.id, checkpoint.blob_id)
        name = job.model
    model = aliases.model_of(session, user_id, name)
    return _source(session, model.id, None, model.blob_id)


def _source(session: Session, id: str, checkpoint: int | None, blob_id: str) -> Source:
    blob = session.get(BlobRow, blob_id)  # if it has gone this instant, loading it will say so
    return Source(id, checkpoint, blob_id, blob.size if blob else 0)
