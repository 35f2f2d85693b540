import secrets
from typing import Annotated, Any

import orjson
from fastapi import Depends, Response
from fastapi.responses import JSONResponse

from hypnic.errors import BodyTooLarge, Conflict, InvalidData, InvalidRequest, Mismatch, NotFound, OverLimit
from hypnic.model import Model
from hypnic.schemas.models import Classification, RowsReply, RowsRequest, SampleRequest, Samples, Scores
from hypnic.service.auth import keyed_router
from hypnic.service.context import Server
from hypnic.service.problems import documented
from hypnic.service.routes.models import VisibleModel

router = keyed_router("models", access="serve", tag="inference", max_body_size=2**27)

MAX_STATES = 50_000_000  # rows × the model's widest layer
MAX_ROW_STEPS = 2_000_000

REFUSALS = documented(NotFound, Conflict, BodyTooLarge, InvalidRequest, InvalidData, Mismatch, OverLimit)


def _load(row: VisibleModel, server: Server) -> Model:
    return server.models.load(row.blob_id)


Served = Annotated[Model, Depends(_load)]


class Arrays(JSONResponse):
    """Writes numpy arrays straight to JSON, with no Python float made for each cell."""

    def render(self, content: Any) -> bytes:
        return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


@router.post("/{id}/reconstruct", response_model=RowsReply, responses=REFUSALS)
def reconstruct(request: RowsRequest, model: Served) -> Response:
    """Up to the top hidden layer and down again, with no sampling."""
    return Arrays({"rows": model.reconstruct(_rows(request, model))})


@router.post("/{id}/encode", response_model=RowsReply, responses=REFUSALS)
def encode(request: RowsRequest, model: Served) -> Response:
    """The probabilities of the top hidden layer."""
    return Arrays({"rows": model.encode(_rows(request, model))})


@router.post("/{id}/classify", response_model=Classification, responses=REFUSALS)
def classify(request: RowsRequest, model: Served) -> Response:
    labels, probabilities = model.classify(_rows(request, model))
    return Arrays({"labels": labels, "probabilities": probabilities, "classes": model.transform.classes})


@router.post("/{id}/score", response_model=Scores, responses=REFUSALS)
def score(request: RowsRequest, model: Served) -> Response:
    """Each row's free energy. The lower it is, the more familiar the row."""
    return Arrays({"free_energy": model.free_energy(_rows(request, model))})


@router.post("/{id}/sample", response_model=Samples, responses=REFUSALS)
def sample(request: SampleRequest, model: Served) -> Response:
    """New rows, of one label or of any. The same request with the same seed gives the same rows."""
    _check_size(request.count, model)
    if request.count * request.steps > MAX_ROW_STEPS:
        raise OverLimit(f"count × steps is {request.count * request.steps:,}, and the limit is {MAX_ROW_STEPS:,}.")
    seed = secrets.randbits(32) if request.seed is None else request.seed
    rows = model.sample(request.count, label=request.label, steps=request.steps, seed=seed)
    return Arrays({"rows": rows, "seed": seed})


def _rows(request: RowsRequest, model: Model) -> list[list[float]]:
    _check_size(len(request.rows), model)
    return request.rows


def _check_size(rows: int, model: Model) -> None:
    if rows > (most := MAX_STATES // model.parts.width):
        raise OverLimit(f"This model takes at most {most:,} rows in one call, not {rows:,}.")
