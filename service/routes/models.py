"""Listing, downloading, sharing and deleting models."""

from typing import Annotated

from fastapi import Depends
from fastapi.responses import StreamingResponse
from sqlalchemy import Select, select, true
from sqlalchemy.orm import Session

from hypnic.errors import Conflict, Forbidden, NotFound
from hypnic.model import Model
from hypnic.model import file as model_file
from hypnic.schemas.aliases import is_alias
from hypnic.schemas.base import Page
from hypnic.schemas.models import Sharing, StoredModel
from hypnic.service.context import Server
from hypnic.service.http.auth import Caller, keyed_router
from hypnic.service.http.paging import IdCursor
from hypnic.service.http.problems import documented
from hypnic.store import blobs
from hypnic.store.catalog import aliases, deletion
from hypnic.store.catalog.access import find_model, newest_first, owned
from hypnic.store.catalog.sources import find_source
from hypnic.store.database.tables import ModelRow, UserRow

router = keyed_router("models")

NOT_AVAILABLE = documented(NotFound, Conflict)


def _visible_model(id: str, caller: Caller, server: Server) -> ModelRow:
    with server.database.read() as session:
        return aliases.resolve_model(session, caller.id, id)


VisibleModel = Annotated[ModelRow, Depends(_visible_model)]


async def _loaded_model(id: str, caller: Caller, server: Server) -> Model:
    source = await server.lookups.get_fresh(find_source, caller.id, id)
    return await server.models.load(source)


LoadedModel = Annotated[Model, Depends(_loaded_model)]


class SafetensorsResponse(StreamingResponse):
    media_type = "application/octet-stream"


@router.get("")
def list_models(cursor: IdCursor, caller: Caller, server: Server) -> Page[StoredModel]:
    with server.database.read() as session:
        return _list(session, owned(ModelRow, caller.id), cursor, caller)


@router.get("/shared")
def list_shared_models(cursor: IdCursor, caller: Caller, server: Server) -> Page[StoredModel]:
    """Everyone's."""
    with server.database.read() as session:
        return _list(session, select(ModelRow).where(ModelRow.shared == true()), cursor, caller)


@router.get("/{id}", responses=NOT_AVAILABLE)
async def get_model(model: VisibleModel, caller: Caller) -> StoredModel:
    return _describe(model, caller)


@router.get("/{id}/weights", response_class=SafetensorsResponse, responses=NOT_AVAILABLE)
def download_weights(model: VisibleModel, caller: Caller, server: Server) -> SafetensorsResponse:
    """The whole model as a safetensors file."""
    headers = {"Content-Disposition": f"attachment; filename={model.id}.safetensors"}
    shown = model.spec.private().transform
    if model.owner_id != caller.id and shown != model.transform:
        parts = model_file.read(blobs.read(server.database, model.blob_id))
        content = model_file.write(parts._replace(transform=shown))
        return SafetensorsResponse([content], headers=headers | {"Content-Length": str(len(content))})
    blob = blobs.describe(server.database, model.blob_id)
    chunks = blobs.chunks(server.database, blob)
    return SafetensorsResponse(chunks, headers=headers | {"Content-Length": str(blob.size)})


@router.patch("/{id}", responses=NOT_AVAILABLE)
def share_model(id: str, request: Sharing, caller: Caller, server: Server) -> StoredModel:
    """Jobs that others have already submitted go on after a model is withdrawn."""
    with server.database.write() as session:
        model = _lock_own_model(session, caller.id, id)
        model.shared = request.shared
        return model.describe(caller.id)


@router.delete("/{id}", status_code=204, responses=NOT_AVAILABLE)
def delete_model(id: str, caller: Caller, server: Server) -> None:
    with server.database.write() as session:
        model = _lock_own_model(session, caller.id, id)
        aliases.require_no_alias(session, model)
        deletion.delete_input(session, model)


def _describe(model: ModelRow, caller: UserRow) -> StoredModel:
    return model.describe(caller.id)


def _list(session: Session, query: Select[ModelRow], cursor: IdCursor, caller: UserRow) -> Page[StoredModel]:
    rows = newest_first(session, query, cursor.after, cursor.fetch)
    page = cursor.page(StoredModel, [_describe(row, caller) for row in rows])
    for model in page.data:
        model.transform = model.transform.brief()
    return page


def _lock_own_model(session: Session, caller_id: str, id: str) -> ModelRow:
    if is_alias(id):
        raise NotFound("To change or delete a model, give its id. An alias is not taken here.")
    model = find_model(session, caller_id, id, lock=True)
    if model.owner_id != caller_id:
        raise Forbidden("The model is shared with you, and only its owner can change or delete it.")
    return model
