"""What `hypnic backup` and `hypnic restore` do."""

import sqlite3
from contextlib import AbstractContextManager, closing, suppress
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
    if file.exists() or not file.parent.is_dir():
        raise InvalidRequest(f"Name a new file in a folder that exists, not {file}.")
    try:
        # Written beside its place and then moved, so that a file of this name is always a whole backup.
        with servers.opened(settings) as source, TemporaryDirectory(dir=file.parent) as folder:
            schema.require_current(source)
            with _opened_file(settings, draft := Path(folder, file.name)) as target:
                schema.upgrade(target)
                backup.copy(source, target)
            draft.rename(file)
    except OSError as error:
        raise Unavailable(f"The backup cannot be written: {error}") from None


def restore(settings: Settings, file: Path) -> None:
    if not _is_sound(file):
        raise InvalidRequest(f"{file} is not a backup, or is damaged.")
    with _opened_file(settings, file) as source, servers.opened(settings) as target:
        if not schema.is_current(source):
            raise InvalidRequest(f"{file} is not a backup of this release. Restore it with the one that wrote it.")
        schema.upgrade(target)
        backup.copy(source, target)
    servers.migrate(settings)


def _is_sound(file: Path) -> bool:
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(file)) as connection:
        return bool(file.stat().st_size and connection.execute("PRAGMA quick_check").fetchone() == ("ok",))
    return False


def _opened_file(settings: Settings, file: Path) -> AbstractContextManager[Database]:
    url = URL.create("sqlite", database=str(file)).render_as_string()
    return servers.opened(settings.model_copy(update={"database_url": url}))
