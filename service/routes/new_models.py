"""Models that no job has finished: imported files, and snapshots of checkpoints."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import Form, Query, UploadFile

from hypnic.errors import BodyTooLarge, Conflict, InvalidData, NotFound, OverLimit, OverQuota
from hypnic.model import file as model_file
from hypnic.model.parts import Parts
from hypnic.planning.plan import TrainingPlan
from hypnic.schemas.base import Request
from hypnic.schemas.models import StoredModel
from hypnic.schemas.options import MAX_LAYERS
from hypnic.service.context import Context, Server
from hypnic.service.http.auth import Caller, keyed_router
from hypnic.service.http.problems import documented
from hypnic.store import blobs
from hypnic.store.catalog import storage
from hypnic.store.catalog.access import find
from hypnic.store.database.tables import CheckpointRow, JobRow, ModelRow, new_id
from hypnic.store.queue import history

import_router = keyed_router("models", max_body_size=None)  # the limit is a setting
snapshot_router = keyed_router("jobs")

READS = 3  # of a checkpoint, before giving up


class Import(Request):
    file: UploadFile
    """Safetensors: an export, or just `layers.0.weight`, `layers.0.visible_bias` and `layers.0.hidden_bias`."""


@import_router.post("", status_code=201, responses=documented(BodyTooLarge, InvalidData, OverLimit, OverQuota))
def import_model(
    upload: Annotated[Import, Form(media_type="multipart/form-data")], caller: Caller, server: Server
) -> StoredModel:
    parts = model_file.read(upload.file.file.read())
    weights = sum(layer.weight.numel() for layer in parts.network.layers)
    limit = server.settings.max_parameters
    if weights > limit:
        raise OverLimit(f"The model has {weights:,} weights, and the limit is {limit:,}.")
    if len(parts.network.layers) > MAX_LAYERS:
        raise OverLimit(f"The model has {len(parts.network.layers)} hidden layers, and the limit is {MAX_LAYERS}.")
    return _store(server, caller.id, parts, held_out=0)


@snapshot_router.post(
    "/{id}/snapshot", status_code=201, responses=documented(NotFound, Conflict, InvalidData, OverQuota)
)
def snapshot_job(
    id: str,
    caller: Caller,
    server: Server,
    checkpoint: Annotated[int | None, Query(ge=0, lt=2**63, description="Its id. By default, the latest.")] = None,
    best: Annotated[bool, Query(description="Take the weights of the best epoch until then.")] = False,
) -> StoredModel:
    """Make a model of a checkpoint, to serve or to train on from. The job goes on undisturbed."""
    with server.database.read() as session:
        plan = find(session, JobRow, caller.id, id).plan
    if not isinstance(plan, TrainingPlan):
        raise Conflict("An evaluate job trains no model.")
    if best and plan.options.keep != "best":
        raise Conflict('The job keeps no best epoch. One submitted with `"keep": "best"` does.')

    content = _read_checkpoint(server, id, checkpoint)
    parts = model_file.read_best(content) if best else model_file.read(content)
    return _store(server, caller.id, parts, job=id, dataset=plan.dataset, parent=plan.parent, held_out=plan.held_out)


def _read_checkpoint(server: Context, job_id: str, checkpoint_id: int | None) -> bytes:
    """Return the bytes of a checkpoint, by default the latest. A running job may replace that while it is read."""
    for _ in range(READS):
        with server.database.read() as session:
            if checkpoint_id is None:
                checkpoint = history.last_checkpoint(session, job_id)
            else:
                checkpoint = session.get(CheckpointRow, (job_id, checkpoint_id))
        if checkpoint is None:
            break
        with suppress(NotFound):
            return blobs.read(server.database, checkpoint.blob_id)
    raise NotFound("The job has no such checkpoint. It keeps its latest one, and one for each stage's end.")


def _store(server: Context, owner_id: str, parts: Parts, **origin: Any) -> StoredModel:
    """Store a new model. `origin` has the columns that say where it comes from."""
    model_file.check_values(parts)
    model = ModelRow(id=new_id("model"), owner_id=owner_id, spec=parts.spec, **origin)
    storage.add(server.database, model, model_file.write(parts))
    return model.describe(owner_id)
