"""Copying a whole database, from and to SQLite or PostgreSQL. A backup is such a copy in an SQLite file."""

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from hypnic.errors import Conflict
from hypnic.store.database.connections import Database, allow_long_transaction
from hypnic.store.database.tables import Base, BlobRow, ChunkRow, JobRow, UserRow, WorkerRow

ROWS_A_BATCH = 1000
CHUNKS_A_BATCH = 4


def copy(source: Database, target: Database) -> None:
    """All of `source` as it was at one instant, while it goes on serving. `target` gets all of it or nothing."""
    with source.read() as reading, target.write() as writing:
        if source.engine.dialect.name == "postgresql":  # a transaction of SQLite's is a snapshot already
            reading.connection(execution_options={"isolation_level": "REPEATABLE READ"})
        allow_long_transaction(reading)
        allow_long_transaction(writing)
        _clear(writing)
        for table in Base.metadata.sorted_tables:
            if table is not WorkerRow.__table__:
                batch = CHUNKS_A_BATCH if table is ChunkRow.__table__ else ROWS_A_BATCH
                for rows in reading.execute(select(table).execution_options(yield_per=batch)).mappings().partitions():
                    writing.execute(insert(table), [dict(row) for row in rows])


def _clear(session: Session) -> None:
    """Of what migrating leaves: the admin and their key."""
    users, blobs, jobs = (session.scalar(select(func.count()).select_from(row)) for row in (UserRow, BlobRow, JobRow))
    if blobs or jobs or users not in (0, 1):
        raise Conflict("This database is in use. Restore into a new one.")
    for table in reversed(Base.metadata.sorted_tables):
        session.execute(delete(table))
