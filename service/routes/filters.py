"""A model's filters: the weights into its first hidden layer."""

from typing import Annotated

from fastapi import Query

from hypnic.data.columns.coding import unit_meanings
from hypnic.errors import Conflict, NotFound, OverLimit
from hypnic.schemas.overviews import Filters, VisibleUnit
from hypnic.service.http.auth import keyed_router
from hypnic.service.http.problems import documented
from hypnic.service.routes.models import LoadedModel

router = keyed_router("models")

MAX_WEIGHTS = 1_000_000


@router.get("/{id}/filters", responses=documented(NotFound, Conflict, OverLimit))
def get_filters(
    model: LoadedModel,
    after: Annotated[int, Query(ge=0, lt=2**31, description="How many hidden units to pass over.")] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 10,
) -> Filters:
    """The weights into some units of the first hidden layer, without the whole model's download."""
    weights = model.parts.network.layers[0].weight[: model.transform.units, after : after + limit]
    if limit > 1 and weights.numel() > MAX_WEIGHTS:
        raise OverLimit(f"These units have {weights.numel():,} weights, and the limit is {MAX_WEIGHTS:,}.")
    units = [VisibleUnit(column=column, category=category) for column, category in unit_meanings(model.transform)]
    return Filters(units=units, weights=weights.T.tolist())
