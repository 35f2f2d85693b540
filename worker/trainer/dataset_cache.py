"""Data sets on a worker's disk, named by content, so that jobs map them and do not fetch them again."""

import os
import time
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from hypnic.settings import Settings
from hypnic.store import blobs
from hypnic.store.database.connections import Database

GRACE_SECONDS = 60  # a file just fetched or asked for is about to be mapped, after which deleting it is harmless


class DatasetCache:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._limit = settings.dataset_cache_bytes
        self._folder = settings.home / "cache"
        self._folder.mkdir(mode=0o700, exist_ok=True)

    def fetch(self, blob_id: str) -> Path:
        """Return the path of a data set's file, copying it from the database if it is not here."""
        blob = blobs.describe(self._database, blob_id)
        path = self._folder / blob.digest
        try:
            os.utime(path)  # marks it as recently used
        except FileNotFoundError:
            with NamedTemporaryFile(dir=self._folder, suffix=".part", delete=False) as file:
                file.writelines(blobs.chunks(self._database, blob))
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave the right name on the wrong bytes
            Path(file.name).replace(path)
        return path

    def prune(self) -> None:
        """Drop deleted data sets, and the least recently used past the limit."""
        with suppress(FileNotFoundError):  # another worker on this machine got there first
            files = {path: path.stat() for path in self._folder.iterdir()}
            with self._database.read() as session:
                stored = blobs.stored_digests(session, [path.name for path in files])
            total = 0
            for path in sorted(files, key=lambda path: files[path].st_mtime, reverse=True):
                total += files[path].st_size
                is_idle = time.time() - files[path].st_mtime > GRACE_SECONDS
                is_partial = path.suffix == ".part"
                was_deleted = not is_partial and path.name not in stored
                if was_deleted or (is_idle and (is_partial or total > self._limit)):
                    path.unlink()
