import random

import pytest
from sqlalchemy import func, select, update

from hypnic.errors import HypnicError
from hypnic.store import blobs
from hypnic.store.tables import ChunkRow


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 16)


def store(database, content, then=None):
    with blobs.publishing(database, content) as (_, blob_id):
        if then:
            raise then
    return blob_id


def chunk_count(database):
    with database.write() as session:
        blobs.remove_expired(session)
        return session.scalar(select(func.count()).select_from(ChunkRow))


def test_any_length_comes_back_whole(database):
    for size in (0, 1, 15, 16, 17, 32, 100):
        content = random.Random(size).randbytes(size)
        assert blobs.read(database, store(database, content)) == content


def test_a_failed_publication_leaves_nothing(database):
    with pytest.raises(ZeroDivisionError):
        store(database, bytes(40), then=ZeroDivisionError)
    assert chunk_count(database) == 0


def test_what_a_dead_writer_left_expires_and_what_was_published_does_not(database, monkeypatch):
    monkeypatch.setattr(blobs, "DRAFT_SECONDS", -1)
    kept = store(database, bytes(10))
    with pytest.raises(SystemExit):
        store(database, bytes(40), then=SystemExit)
    assert chunk_count(database) == 1
    assert blobs.read(database, kept) == bytes(10)


def test_damage_is_noticed(database):
    blob_id = store(database, bytes(40))
    with database.write() as session:
        session.execute(update(ChunkRow).where(ChunkRow.start == 16).values(content=b"x" * 16))
    with pytest.raises(HypnicError, match="damaged"):
        blobs.read(database, blob_id)
