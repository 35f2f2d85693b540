"""The bytes of data sets, checkpoints and models.

A blob is written in short transactions, so that it never holds up a heartbeat, and is published by the transaction
that adds the row which names it. One that is never published expires.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from hypnic.errors import HypnicError, NotFound
from hypnic.store.catalog import users
from hypnic.store.database.clock import Now
from hypnic.store.database.connections import OUTAGE, Database
from hypnic.store.database.tables import BlobRow, ChunkRow, new_id

CHUNK_BYTES = 2**22
DRAFT_SECONDS = 600  # counted from the last chunk


@contextmanager
def publishing(
    database: Database, owner_id: str, content: bytes | tuple[int, Iterable[bytes]], *, reserved: bool = False
) -> Iterator[tuple[Session, str]]:
    """Write a blob, from its bytes or from its size and pieces. Yields the transaction that publishes it, and its id.

    `reserved` bytes were allowed for when their job was accepted. Others must fit in the owner's limit now.
    """
    size, pieces = (len(content), [content]) if isinstance(content, bytes) else content
    blob, digest = BlobRow(id=new_id("blob"), owner_id=owner_id, size=size, digest=""), hashlib.sha256()
    draft = (BlobRow.id == blob.id) & BlobRow.expires_at.is_not(None)

    def renew(session: Session, **values: object) -> None:
        if not session.scalar(update(BlobRow).where(draft).values(values).returning(BlobRow.id)):
            raise TimeoutError("The blob expired before it was published.")

    try:
        with database.write() as session:
            if not reserved:
                users.require_storage(session, users.lock(session, owner_id), blob.size)
            blob.expires_at = Now() + DRAFT_SECONDS
            session.add(blob)
        for number, chunk in enumerate(_in_chunks(pieces)):
            digest.update(chunk)
            with database.write() as session:
                renew(session, expires_at=Now() + DRAFT_SECONDS)
                session.add(ChunkRow(blob_id=blob.id, start=number * CHUNK_BYTES, content=chunk))
        with database.write() as session:
            renew(session, expires_at=None, digest=digest.hexdigest())
            yield session, blob.id
    except Exception:
        with suppress(*OUTAGE), database.write() as session:
            session.execute(delete(BlobRow).where(draft))
        raise


def _in_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for piece in pieces:
        rest += piece
        whole = len(rest) - len(rest) % CHUNK_BYTES
        yield from (rest[start : start + CHUNK_BYTES] for start in range(0, whole, CHUNK_BYTES))
        rest = rest[whole:]
    if rest:
        yield rest


def describe(database: Database, blob_id: str) -> BlobRow:
    with database.read() as session:
        if blob := session.get(BlobRow, blob_id):
            return blob
    raise NotFound("It has just been deleted.")


def chunks(database: Database, blob: BlobRow) -> Iterator[bytes]:
    """Each in its own transaction, so that a slow reader holds no connection. Damaged content never arrives whole."""
    digest = hashlib.sha256()
    start = 0
    while start < blob.size:
        with database.read() as session:
            chunk = session.get(ChunkRow, (blob.id, start))
        if chunk is None:
            raise NotFound("It was deleted while it was being read.")
        digest.update(chunk.content)
        start += len(chunk.content)
        if start >= blob.size and digest.hexdigest() != blob.digest:
            raise HypnicError(f"The stored bytes of {blob.id} are damaged. Restore the database from a backup.")
        yield chunk.content


def read(database: Database, blob_id: str) -> bytes:
    return b"".join(chunks(database, describe(database, blob_id)))


def remove(session: Session, blob_id: str) -> None:
    """Also deletes the row that names it."""
    session.execute(delete(BlobRow).where(BlobRow.id == blob_id))


def remove_expired(session: Session) -> None:
    expired = select(BlobRow.id).where(BlobRow.expires_at < Now()).with_for_update(skip_locked=True)
    session.execute(delete(BlobRow).where(BlobRow.id.in_(expired)))


def stored_digests(session: Session, digests: list[str]) -> set[str]:
    return set(session.scalars(select(BlobRow.digest).where(BlobRow.digest.in_(digests))))
