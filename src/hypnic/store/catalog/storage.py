"""Adding and deleting data sets and models. Each is a row that owns a blob, and the two come and go together."""

from sqlalchemy.orm import Session

from hypnic.store import blobs
from hypnic.store.catalog import quotas, users
from hypnic.store.database.connections import Database
from hypnic.store.database.tables import DatasetRow, ModelRow


def add(database: Database, row: DatasetRow | ModelRow, content: blobs.Content) -> None:
    """Store a new row and its content, if that fits in its user's quota."""

    def check_quota(session: Session, size: int) -> None:
        quotas.require_storage(session, users.lock(session, row.owner_id), size)

    with blobs.publishing(database, row.owner_id, content, admit=check_quota) as (session, blob_id):
        row.blob_id = blob_id
        session.add(row)


def delete(session: Session, row: DatasetRow | ModelRow) -> None:
    """Delete a row, and then its content."""
    session.delete(row)
    session.flush()
    blobs.remove(session, row.blob_id)
