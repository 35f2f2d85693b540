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
        self._folder, self._limit, self._database = settings.home / "cache", settings.dataset_cache_bytes, database
        self._folder.mkdir(mode=0o700, exist_ok=True)

    def fetch(self, blob_id: str) -> Path:
        blob = blobs.describe(self._database, blob_id)
        path = self._folder / blob.digest
        try:
            os.utime(path)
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
            for path, stat in sorted(files.items(), key=lambda file: -file[1].st_mtime):
                total += stat.st_size
                idle = time.time() - stat.st_mtime > GRACE_SECONDS
                deleted = path.name not in stored
                if (deleted and not path.suffix) or (idle and (deleted or total > self._limit)):
                    path.unlink()
