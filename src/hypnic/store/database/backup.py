"""Copying a whole database, from and to SQLite or PostgreSQL. A backup is such a copy in an SQLite file."""

from sqlalchemy import Table, delete, func, insert, select
from sqlalchemy.orm import Session

from hypnic.errors import Conflict
from hypnic.store.database.connections import Database, allow_long_transaction
from hypnic.store.database.tables import Base, BlobRow, ChunkRow, JobRow, UserRow, WorkerRow

ROWS_PER_BATCH = 1000
CHUNKS_PER_BATCH = 4


def copy(source: Database, target: Database) -> None:
    """Copy `source` as it was at one instant, while it goes on serving. `target` gets all of it or nothing."""
    with source.read() as reading, target.write() as writing:
        if source.engine.dialect.name == "postgresql":  # a transaction of SQLite's is a snapshot already
            reading.connection(execution_options={"isolation_level": "REPEATABLE READ"})
        allow_long_transaction(reading)
        allow_long_transaction(writing)
        _require_unused(writing)
        for table in reversed(Base.metadata.sorted_tables):
            writing.execute(delete(table))
        for table in Base.metadata.sorted_tables:
            if table is not WorkerRow.__table__:  # workers report in by themselves
                _copy_table(table, reading, writing)


def _copy_table(table: Table, reading: Session, writing: Session) -> None:
    batch_size = CHUNKS_PER_BATCH if table is ChunkRow.__table__ else ROWS_PER_BATCH
    result = reading.execute(select(table).execution_options(yield_per=batch_size))
    for rows in result.mappings().partitions():
        writing.execute(insert(table), [dict(row) for row in rows])


def _require_unused(session: Session) -> None:
    """Raise `Conflict` if the database has more than a migration leaves in it: the admin and their key."""

    def count(table: type[Base]) -> int:
        return session.scalars(select(func.count()).select_from(table)).one()

    if count(BlobRow) or count(JobRow) or count(UserRow) > 1:
        raise Conflict("This database is in use. Restore into a new one.")
