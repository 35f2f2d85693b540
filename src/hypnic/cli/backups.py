"""Backups. Each is a SQLite file, whichever database it was taken from."""

import sqlite3
from contextlib import AbstractContextManager, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL

from hypnic.cli import servers
from hypnic.errors import InvalidRequest, Unavailable
from hypnic.migrations import schema
from hypnic.settings import Settings
from hypnic.store.database import backup
from hypnic.store.database.connections import Database


def save(settings: Settings, file: Path) -> None:
    """Copy the whole database into a new file."""
    if file.exists() or not file.parent.is_dir():
        raise InvalidRequest(f"Name a new file in a folder that exists, not {file}.")
    try:
        # Written beside its place and then moved, so that a file of this name is always a whole backup.
        with servers.open_database(settings) as source, TemporaryDirectory(dir=file.parent) as folder:
            schema.require_current(source)
            draft = Path(folder, file.name)
            with _open_backup(settings, draft) as target:
                schema.upgrade(target)
                backup.copy(source, target)
            draft.rename(file)
    except OSError as error:
        raise Unavailable(f"The backup cannot be written: {error}") from None


def restore(settings: Settings, file: Path) -> None:
    """Fill a new database from a backup."""
    if not _is_intact(file):
        raise InvalidRequest(f"{file} is not a backup, or is damaged.")
    with _open_backup(settings, file) as source, servers.open_database(settings) as target:
        if not schema.is_current(source):
            raise InvalidRequest(f"{file} is not a backup of this release. Restore it with the one that wrote it.")
        schema.upgrade(target)
        backup.copy(source, target)
    servers.migrate(settings)


def _is_intact(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(file)) as connection:
            (verdict,) = connection.execute("PRAGMA quick_check").fetchone()
    except sqlite3.DatabaseError:
        return False
    return verdict == "ok" and file.stat().st_size > 0  # SQLite takes an empty file for an empty database


def _open_backup(settings: Settings, file: Path) -> AbstractContextManager[Database]:
    url = URL.create("sqlite", database=str(file)).render_as_string()
    return servers.open_database(settings.model_copy(update={"database_url": url}))
