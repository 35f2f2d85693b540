"""Models that no job has finished: imported files, and snapshots of checkpoints."""

from typing import Annotated, Any

from fastapi import Form, Query, UploadFile

from hypnic import model_file
from hypnic.engine.dbn import DBN
from hypnic.errors import BodyTooLarge, Conflict, InvalidData, NotFound, OverLimit, OverQuota
from hypnic.schemas.base import Request
from hypnic.schemas.models import Architecture, StoredModel
from hypnic.schemas.options import MAX_LAYERS, ChosenOptions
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

READS = 3  # a running job may replace its checkpoint during one


class Import(Request):
    file: UploadFile
    """Safetensors: an export, or just `layers.0.weight`, `layers.0.visible_bias` and `layers.0.hidden_bias`."""


@import_router.post("", status_code=201, responses=documented(BodyTooLarge, InvalidData, OverLimit, OverQuota))
def import_model(
    upload: Annotated[Import, Form(media_type="multipart/form-data")], caller: Caller, server: Server
) -> StoredModel:
    parts = model_file.read(upload.file.file.read())
    weights, limit = sum(layer.weight.numel() for layer in parts.network.layers), server.settings.max_parameters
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
    for reads_left in reversed(range(READS)):
        with server.database.read() as session:
            job = find(session, JobRow, caller.id, id)
            row = (
                history.last_checkpoint(session, id)
                if checkpoint is None
                else session.get(CheckpointRow, (id, checkpoint))
            )
        if not isinstance(job.options, ChosenOptions):
            raise Conflict("An evaluate job trains no model.")
        if best and job.options.keep != "best":
            raise Conflict('The job keeps no best epoch. One submitted with `"keep": "best"` does.')
        if row is None:
            raise NotFound("The job has no such checkpoint. It keeps its latest one, and one for each stage's end.")
        try:
            parts = (model_file.read_best if best else model_file.read)(blobs.read(server.database, row.blob_id))
            break
        except NotFound:
            if not reads_left:
                raise
    return _store(server, caller.id, parts, job=id, dataset=job.dataset, parent=job.parent, held_out=job.held_out)


def _store(server: Context, owner_id: str, parts: model_file.Parts, **origin: Any) -> StoredModel:
    model_file.check_values(parts)
    network, architecture = parts.network, Architecture.HELMHOLTZ
    if isinstance(network, DBN):
        architecture = Architecture.DBN if network.directed else Architecture.RBM
    row = ModelRow(
        id=new_id("model"),
        owner_id=owner_id,
        architecture=architecture,
        hidden=[len(layer.hidden_bias) for layer in network.layers],
        label_group=network.classes > 0,
        finetuned=parts.classifier is not None,
        transform=parts.transform,
        **origin,
    )
    storage.add(server.database, row, model_file.write(parts))
    return StoredModel.model_validate(row)
