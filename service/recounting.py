"""Profiling a data set from Hypnic 0.1 or 0.2 again, since those releases did not count its values.

It is done once, before the first new model is planned. A migration would have to read every stored row of every user.
"""

from tempfile import NamedTemporaryFile

from safetensors import safe_open
from sqlalchemy import update

from hypnic.data.columns.kinds.intensity import STANDARD_SCALES
from hypnic.data.columns.transform import profile
from hypnic.data.readers.spool import Spool
from hypnic.data.table import BLOCK_CELLS, Table
from hypnic.schemas.jobs import JobRequest, PretrainRequest, WakeSleepRequest
from hypnic.spec.layout import Profile
from hypnic.store import blobs
from hypnic.store.catalog.access import find
from hypnic.store.database.connections import Database
from hypnic.store.database.tables import DatasetRow

# Nothing says whether a user chose a column's kind. These are kept, and the others are recognised afresh.
KEPT_KINDS = ("categorical", "intensity")


def prepare(database: Database, owner_id: str, request: JobRequest) -> None:
    """Count the values of the data set that a new model is to be fitted to. No lock is held while its rows are read."""
    if not isinstance(request, PretrainRequest | WakeSleepRequest) or request.model is not None:
        return
    with database.read() as session:
        row = find(session, DatasetRow, owner_id, request.dataset)
    if row.min_category_rows is not None:
        return
    old = Profile.model_validate(row)
    if all(spec.scale in STANDARD_SCALES for spec in old.kinds):  # bits and pixels, which have no rare values
        return

    specs = dict(enumerate(old.each_kind()))
    table = Table(
        _stored_values(database, row),
        row_shape=tuple(old.row_shape),
        column_names=tuple(old.column_names) if old.column_names else None,
        words={column: tuple(map(str, spec.words)) for column, spec in specs.items() if spec.words},
        kinds={column: spec.kind for column, spec in specs.items() if spec.kind in KEPT_KINDS},
    )
    new = profile(table)
    counted = {"kinds": new.kinds, "density": new.density, "min_category_rows": new.min_category_rows}
    with database.write() as session:
        session.execute(update(DatasetRow).filter_by(id=row.id).values(counted))


def _stored_values(database: Database, row: DatasetRow) -> Spool:
    step = max(1, BLOCK_CELLS // row.columns)
    with NamedTemporaryFile() as file:
        file.writelines(blobs.chunks(database, blobs.describe(database, row.blob_id)))
        file.flush()
        with safe_open(file.name, "numpy") as stored:
            values = stored.get_slice("values")
            return Spool.of(values[start : min(start + step, row.rows)] for start in range(0, row.rows, step))
