"""Bringing a database's tables up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text

from hypnic.errors import Unavailable
from hypnic.store.database.connections import Database, allow_long_transaction

FOLDER = Path(__file__).parent
LOCK = int.from_bytes(b"hypnic")


def upgrade(database: Database) -> None:
    """Run the missing migrations, in one transaction and under a lock, so that several servers may start at once."""
    with database.write() as session:
        connection = session.connection()
        allow_long_transaction(session)
        if connection.dialect.name == "postgresql":
            connection.execute(text(f"SELECT pg_advisory_xact_lock({LOCK})"))
        if not _is_current(connection):
            command.upgrade(configuration(connection), "head")


def is_current(database: Database) -> bool:
    with database.read() as session:
        return _is_current(session.connection())


def require_current(database: Database) -> None:
    if not is_current(database):
        raise Unavailable("The database's tables are missing or out of date. Run `hypnic migrate`.")


def configuration(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    return config


def _is_current(connection: Connection) -> bool:
    revisions = [script.revision for script in ScriptDirectory(FOLDER).walk_revisions()]  # newest first
    found = MigrationContext.configure(connection).get_current_revision()
    if found and found not in revisions:
        raise Unavailable(f"The database is at revision {found}, which a later Hypnic wrote. Upgrade this one.")
    return found == revisions[0]
