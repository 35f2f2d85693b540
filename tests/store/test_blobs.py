import random

import pytest
from sqlalchemy import func, select, update

from hypnic.errors import HypnicError
from hypnic.store import blobs
from hypnic.store.database.tables import ChunkRow


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 16)


def interrupt(lab, content, error):
    with pytest.raises(error), blobs.publishing(lab.database, lab.user("one"), content):
        raise error


def chunk_count(database):
    with database.write() as session:
        blobs.remove_expired(session)
        return session.scalar(select(func.count()).select_from(ChunkRow))


def test_any_length_comes_back_whole(lab, database):
    for size in (0, 1, 15, 16, 17, 32, 100):
        content = random.Random(size).randbytes(size)
        assert blobs.read(database, lab.store(content)) == content


def test_a_failed_publication_leaves_nothing(lab, database):
    interrupt(lab, bytes(40), ZeroDivisionError)
    assert chunk_count(database) == 0


def test_what_a_dead_writer_left_expires_and_what_was_published_does_not(lab, database, monkeypatch):
    monkeypatch.setattr(blobs, "DRAFT_SECONDS", -1)
    kept = lab.store(bytes(10))
    interrupt(lab, bytes(40), SystemExit)
    assert chunk_count(database) == 1
    assert blobs.read(database, kept) == bytes(10)


def test_damage_is_noticed(lab, database):
    blob_id = lab.store(bytes(40))
    with database.write() as session:
        session.execute(update(ChunkRow).where(ChunkRow.start == 16).values(content=b"x" * 16))
    with pytest.raises(HypnicError, match="damaged"):
        blobs.read(database, blob_id)
