from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
import orjson
from fastapi import Query, Response
from sqlalchemy import Text, cast, func, select

from hypnic.errors import NotFound
from hypnic.schemas.jobs import Fit
from hypnic.schemas.overviews import Curves
from hypnic.service.context import Server
from hypnic.service.http.auth import keyed_router
from hypnic.service.http.problems import documented
from hypnic.service.routes.job_history import JobId
from hypnic.store.database.tables import MetricRow

router = keyed_router("jobs")

EPOCHS_A_PAGE = 100_000
EPOCHS_A_BATCH = 200  # objects that die this young never rouse the garbage collector, which would treble the time

# The fits are read as text and parsed a batch at once. A schema's instance for each would take far longer.
FIELDS = select(
    MetricRow.id,
    MetricRow.stage,
    MetricRow.epoch,
    MetricRow.free_energy_gap,
    MetricRow.rows_per_second,
    cast(MetricRow.training, Text).label("training"),
    func.coalesce(cast(MetricRow.validation, Text), "{}").label("validation"),
)


@router.get("/{id}/curves", response_model=Curves, responses=documented(NotFound))
def get_curves(job_id: JobId, server: Server, after: Annotated[int, Query(ge=0, lt=2**63)] = 0) -> Response:
    """The metrics as columns in single precision, for plotting: up to 100,000 epochs, from the one past `after`."""
    query = FIELDS.where(MetricRow.job_id == job_id, MetricRow.id > after).order_by(MetricRow.id)
    places: dict[str, list[int | str]] = {"id": [], "stage": [], "epoch": []}
    measured = defaultdict(list)
    with server.database.read() as session:
        for rows in session.connection().execute(query.limit(EPOCHS_A_PAGE + 1)).partitions(EPOCHS_A_BATCH):
            for name, values in _columns(rows):
                if name in places:
                    places[name] += values
                else:
                    measured[name].append(np.array(values, np.float32))  # None is NaN here, and null again in JSON
    curves = {name: np.concatenate(batches) for name, batches in measured.items()}
    columns = places | {name: curve for name, curve in curves.items() if not np.isnan(curve).all()}
    page = {name: column[:EPOCHS_A_PAGE] for name, column in columns.items()}
    reply = {"columns": page, "has_more": len(places["id"]) > EPOCHS_A_PAGE}
    return Response(orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


def _columns(rows: Sequence[Sequence[Any]]) -> Iterator[tuple[str, Sequence[Any]]]:
    for name, values in zip(FIELDS.selected_columns.keys(), zip(*rows, strict=True), strict=True):
        if name in ("training", "validation"):
            fits = orjson.loads(f"[{','.join(values)}]")
            yield from ((f"{name}.{field}", [fit.get(field) for fit in fits]) for field in Fit.model_fields)
        else:
            yield name, values
