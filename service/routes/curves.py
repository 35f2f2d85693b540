"""A job's metrics as columns, for plotting."""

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

EPOCHS_PER_PAGE = 100_000
EPOCHS_PER_BATCH = 200  # so few objects do not start the garbage collector, which would treble the time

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
    query = query.limit(EPOCHS_PER_PAGE + 1)  # the extra one shows whether there are more
    axes: dict[str, list[int | str]] = {"id": [], "stage": [], "epoch": []}
    batches = defaultdict(list)  # of each measure
    with server.database.read() as session:
        for rows in session.connection().execute(query).partitions(EPOCHS_PER_BATCH):
            for name, values in _columns(rows):
                if name in axes:
                    axes[name] += values
                else:
                    batches[name].append(np.array(values, np.float32))  # None is NaN here, and null again in JSON

    columns: dict[str, Any] = {name: values[:EPOCHS_PER_PAGE] for name, values in axes.items()}
    for name, parts in batches.items():
        curve = np.concatenate(parts)
        if not np.isnan(curve).all():
            columns[name] = curve[:EPOCHS_PER_PAGE]
    reply = {"columns": columns, "has_more": len(axes["id"]) > EPOCHS_PER_PAGE}
    return Response(orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


def _columns(rows: Sequence[Sequence[Any]]) -> Iterator[tuple[str, Sequence[Any]]]:
    """Yield the name and values of each column of some metrics. Each field of a fit is a column."""
    names = FIELDS.selected_columns.keys()
    transposed = zip(*rows, strict=True)
    for name, values in zip(names, transposed, strict=True):
        if name in ("training", "validation"):
            fits = orjson.loads(f"[{','.join(values)}]")
            for field in Fit.model_fields:
                yield f"{name}.{field}", [fit.get(field) for fit in fits]
        else:
            yield name, values
