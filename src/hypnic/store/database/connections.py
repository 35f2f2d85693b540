"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

import sqlite3
import time
from collections.abc import Callable
from typing import TypeVar

import structlog
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, InternalError, OperationalError
from sqlalchemy.orm import Session, sessionmaker

from hypnic.errors import InvalidRequest
from hypnic.settings import Settings

OUTAGE = (OperationalError, InternalError)  # psycopg files an idle-in-transaction timeout under the second
OUTAGE_SECONDS = 60
BAD_URL = "HYPNIC_DATABASE_URL must be a postgresql:// or sqlite:/// URL."

Result = TypeVar("Result")

log = structlog.get_logger()


class Database:
    """Use `with database.read() as session`, or `with database.write() as session`, which commits at its end."""

    def __init__(self, settings: Settings) -> None:
        self.engine = _create_engine(settings)
        self.read = sessionmaker(self.engine)
        self.write = sessionmaker(self.engine.execution_options(writes=True), expire_on_commit=False).begin


def with_retries(action: Callable[[], Result]) -> Result:
    """Run `action`, and try again each second while the database is out of reach, for up to `OUTAGE_SECONDS`."""
    deadline = time.monotonic() + OUTAGE_SECONDS
    while True:
        try:
            return action()
        except OUTAGE as error:
            if time.monotonic() > deadline:
                raise
            log.warning("waiting for the database", cause=str(error.orig))
            time.sleep(1)


def allow_long_transaction(session: Session) -> None:
    """Lift PostgreSQL's timeouts for this transaction."""
    if session.get_bind().dialect.name == "postgresql":
        session.execute(text("SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0"))


def disconnect_frozen(session: Session, seconds: float) -> None:
    """End the connections of Hypnic's that have been stuck in a writing transaction for so many seconds.

    PostgreSQL's own timeout misses a client that froze halfway through sending, which would keep its locks for ever.
    """
    if session.get_bind().dialect.name == "postgresql":
        query = """
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND usename = current_user AND application_name = 'hypnic'
                AND backend_xid IS NOT NULL AND wait_event IN ('ClientRead', 'ClientWrite')
                AND state_change < clock_timestamp() - make_interval(secs => :seconds)
        """
        session.execute(text(query), {"seconds": seconds})


def _create_engine(settings: Settings) -> Engine:
    try:
        url = make_url(settings.database_url or URL.create("sqlite", database=str(settings.home / "hypnic.db")))
    except (ArgumentError, ValueError):
        raise InvalidRequest(BAD_URL) from None  # the error could quote a part of the URL
    match url.get_backend_name():
        case "sqlite":
            return _create_sqlite_engine(url)
        case "postgresql":
            return _create_postgresql_engine(url, settings.lease_seconds)
    raise InvalidRequest(BAD_URL)


def _create_postgresql_engine(url: URL, lease_seconds: float) -> Engine:
    # A process that freezes in a transaction must lose its locks before its job's lease runs out.
    milliseconds = int(lease_seconds * 1000 / 2)
    timeouts = f"-c lock_timeout={milliseconds} -c idle_in_transaction_session_timeout={milliseconds}"
    arguments = {
        "application_name": "hypnic",
        "connect_timeout": 5,
        "options": " ".join([timeouts, *url.normalized_query.get("options", ())]),
    }
    return create_engine(url, hide_parameters=True, pool_pre_ping=True, connect_args=arguments)


def _create_sqlite_engine(url: URL) -> Engine:
    # With no isolation level the driver begins no transactions, and leaves that to `_begin_sqlite`.
    engine = create_engine(url, hide_parameters=True, connect_args={"timeout": 30, "isolation_level": None})
    event.listen(engine, "connect", _prepare_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # auto_vacuum gives a deleted blob's bytes back to the disk. It can only be set on an empty file.
    if connection.execute("PRAGMA page_count").fetchone() == (0,):
        connection.execute("PRAGMA auto_vacuum = FULL")
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 67108864; "
        "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON"
    )


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads before it takes the write lock fails at once, with no wait, if another wrote meanwhile.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
