from typing import Annotated

from fastapi import Depends
from fastapi.responses import StreamingResponse

from hypnic.errors import Conflict, NotFound
from hypnic.schemas.base import Page
from hypnic.schemas.models import StoredModel
from hypnic.service.auth import Caller, keyed_router
from hypnic.service.context import Server
from hypnic.service.paging import IdCursor
from hypnic.service.problems import documented
from hypnic.store import blobs, deletion
from hypnic.store.access import find_model, newest_first
from hypnic.store.tables import ModelRow

router = keyed_router("models")

MISSING = documented(NotFound, Conflict)


def _own_model(id: str, caller: Caller, server: Server) -> ModelRow:
    with server.database.read() as session:
        return find_model(session, caller.id, id)


OwnModel = Annotated[ModelRow, Depends(_own_model)]


class Safetensors(StreamingResponse):
    media_type = "application/octet-stream"


@router.get("")
def list_models(cursor: IdCursor, caller: Caller, server: Server) -> Page[StoredModel]:
    with server.database.read() as session:
        return cursor.page(StoredModel, newest_first(session, ModelRow, caller.id, cursor.after, cursor.fetch))


@router.get("/{id}", responses=MISSING)
async def get_model(model: OwnModel) -> StoredModel:
    return StoredModel.model_validate(model)


@router.get("/{id}/weights", response_class=Safetensors, responses=MISSING)
def download_weights(model: OwnModel, server: Server) -> Safetensors:
    """The whole model as a safetensors file."""
    blob = blobs.describe(server.database, model.blob_id)
    headers = {"Content-Length": str(blob.size), "Content-Disposition": f"attachment; filename={model.id}.safetensors"}
    return Safetensors(blobs.chunks(server.database, blob), headers=headers)


@router.delete("/{id}", status_code=204, responses=MISSING)
def delete_model(id: str, caller: Caller, server: Server) -> None:
    with server.database.write() as session:
        deletion.delete_input(session, find_model(session, caller.id, id, lock=True))
