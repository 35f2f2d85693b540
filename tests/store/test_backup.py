import pytest
from sqlalchemy import event, select

from hypnic.errors import Conflict
from hypnic.migrations import schema
from hypnic.settings import Settings
from hypnic.store.database import backup
from hypnic.store.database.connections import Database
from hypnic.store.database.tables import Base


def contents(database):
    tables = [table for table in Base.metadata.sorted_tables if table.name != "workers"]
    with database.read() as session:
        return [session.execute(select(table).order_by(*table.primary_key)).all() for table in tables]


def test_a_copy_is_of_one_instant_and_overwrites_nothing(lab, tmp_path):
    lab.submit(after=lab.submit())
    lab.succeed(lab.claim())
    lab.checkpoint(claim := lab.claim())
    before, statements = contents(lab.database), []
    schema.upgrade(target := Database(Settings(home=tmp_path, database_url=f"sqlite:///{tmp_path}/copy")))

    @event.listens_for(target.engine, "before_cursor_execute")
    def finish_the_job_meanwhile(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO blobs"):
            statements.append(statement)
            lab.succeed(claim)

    backup.copy(lab.database, target)
    assert len(statements) == 1
    assert contents(target) == before != contents(lab.database)
    with pytest.raises(Conflict, match="in use"):
        backup.copy(target, lab.database)
