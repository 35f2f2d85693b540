"""Immutable byte strings, kept in SQL as chunks. This module does not know what they hold, or which rows own them.

A blob starts as a draft, and is written in short transactions so that it never holds up a heartbeat. The transaction
that adds its owning row publishes it. A draft that is never published expires.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from hypnic.errors import HypnicError, NotFound
from hypnic.store.database.clock import Now
from hypnic.store.database.connections import OUTAGE, Database
from hypnic.store.database.tables import BlobRow, ChunkRow, new_id

CHUNK_BYTES = 2**22
DRAFT_SECONDS = 600  # counted from the last chunk

Content = bytes | tuple[int, Iterable[bytes]]  # the bytes, or their total size and their pieces


@contextmanager
def publishing(
    database: Database, user_id: str, content: Content, *, admit: Callable[[Session, int], None] | None = None
) -> Iterator[tuple[Session, str]]:
    """Write a blob, and yield the transaction that publishes it and the blob's id.

    Its size is charged to the user from the start. `admit` is given the transaction that adds the draft, and the size,
    and may raise to refuse it.
    """
    size, pieces = (len(content), [content]) if isinstance(content, bytes) else content
    blob_id = new_id("blob")
    digest = hashlib.sha256()
    try:
        with database.write() as session:
            if admit:
                admit(session, size)
            session.add(BlobRow(id=blob_id, owner_id=user_id, size=size, digest="", expires_at=Now() + DRAFT_SECONDS))
        for number, chunk in enumerate(_split_into_chunks(pieces)):
            digest.update(chunk)
            with database.write() as session:
                _update_draft(session, blob_id, expires_at=Now() + DRAFT_SECONDS)
                session.add(ChunkRow(blob_id=blob_id, start=number * CHUNK_BYTES, content=chunk))
        with database.write() as session:
            _update_draft(session, blob_id, expires_at=None, digest=digest.hexdigest())
            yield session, blob_id
    except Exception:
        # Only if it is still a draft: a commit can succeed and lose its reply.
        with suppress(*OUTAGE), database.write() as session:
            session.execute(delete(BlobRow).where(_is_draft(blob_id)))
        raise


def describe(database: Database, blob_id: str) -> BlobRow:
    """Return a blob's row, which has its size and digest."""
    with database.read() as session:
        blob = session.get(BlobRow, blob_id)
    if blob is None:
        raise NotFound("It has just been deleted.")
    return blob


def chunks(database: Database, blob: BlobRow) -> Iterator[bytes]:
    """Yield a blob's chunks, each from its own transaction so that a slow reader holds no connection.

    The digest is checked before the last chunk is yielded, so damaged content never arrives whole.
    """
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
    session.execute(delete(BlobRow).where(BlobRow.id == blob_id))


def remove_expired(session: Session) -> None:
    """Delete the drafts that their writers have abandoned."""
    expired = select(BlobRow.id).where(BlobRow.expires_at < Now()).with_for_update(skip_locked=True)
    session.execute(delete(BlobRow).where(BlobRow.id.in_(expired)))


def total_size(session: Session, user_id: str) -> int:
    """Return the bytes that are charged to a user, drafts included."""
    return int(session.scalar(select(func.sum(BlobRow.size)).where(BlobRow.owner_id == user_id)) or 0)


def stored_digests(session: Session, digests: list[str]) -> set[str]:
    """Return those of the digests that some blob still has."""
    return set(session.scalars(select(BlobRow.digest).where(BlobRow.digest.in_(digests))))


def _is_draft(blob_id: str) -> ColumnElement[bool]:
    return (BlobRow.id == blob_id) & BlobRow.expires_at.is_not(None)


def _update_draft(session: Session, blob_id: str, **values: object) -> None:
    updated = session.scalar(update(BlobRow).where(_is_draft(blob_id)).values(values).returning(BlobRow.id))
    if not updated:
        raise TimeoutError("The blob expired before it was published.")


def _split_into_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    pending = b""
    for piece in pieces:
        pending += piece
        end = len(pending) - len(pending) % CHUNK_BYTES
        for start in range(0, end, CHUNK_BYTES):
            yield pending[start : start + CHUNK_BYTES]
        pending = pending[end:]
    if pending:
        yield pending
