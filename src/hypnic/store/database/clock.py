"""The database's clock: the only one that every API and worker agrees on."""

from typing import Any

from sqlalchemy import Double, FunctionElement, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session


class Now(FunctionElement[float]):
    """Seconds since 1970."""

    type = Double()
    inherit_cache = True


def now(session: Session) -> float:
    return session.scalars(select(Now())).one()


@compiles(Now, "sqlite")
def _on_sqlite(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


@compiles(Now, "postgresql")
def _on_postgresql(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"
