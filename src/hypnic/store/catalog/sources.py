"""Finding the stored weights that answer a call: those of a model, or of a job's latest checkpoint."""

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
    checkpoint: int | None  # the id of the job's checkpoint
    blob_id: str
    size: int  # in bytes

    @property
    def name(self) -> str:
        """Its name in the `Hypnic-Model` header."""
        return self.id if self.checkpoint is None else f"{self.id}/checkpoints/{self.checkpoint}"


def find_source(session: Session, user_id: str, name: str) -> Source:
    """Return the weights that a model's id, an alias or a job's id stands for now."""
    if name.startswith("job_"):
        job = find(session, JobRow, user_id, name)
        if job.model is None:
            raise Conflict("An evaluate job trains no model.")
        if job.status != Status.SUCCEEDED:
            checkpoint = history.last_checkpoint(session, job.id)
            if checkpoint is None:
                raise Conflict(f"The job is {job.status}, and has no checkpoint to answer from.")
            return _source(session, job.id, checkpoint.id, checkpoint.blob_id)
        name = job.model
    model = aliases.resolve_model(session, user_id, name)
    return _source(session, model.id, None, model.blob_id)


def _source(session: Session, id: str, checkpoint: int | None, blob_id: str) -> Source:
    blob = session.get(BlobRow, blob_id)  # if it has gone this instant, loading it will say so
    return Source(id, checkpoint, blob_id, blob.size if blob else 0)
