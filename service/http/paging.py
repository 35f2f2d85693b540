"""Paging through lists by cursor: `after` is the id of the last item already seen."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

from fastapi import Query
from pydantic import Field

from hypnic.schemas.base import Page, Reply, Request

Item = TypeVar("Item", bound=Reply)


class _Cursor(Request):
    limit: int = Field(100, ge=1, le=1000)

    @property
    def fetch(self) -> int:
        """The number of rows to read: one past the limit, which shows whether there are more."""
        return self.limit + 1

    def page(self, schema: type[Item], rows: Sequence[object]) -> Page[Item]:
        """Return a page made of the `fetch` rows that were read."""
        items = [schema.model_validate(row) for row in rows[: self.limit]]
        return Page(data=items, has_more=len(rows) > self.limit)


class _IdCursor(_Cursor):
    after: str | None = Field(None, pattern=r"^[a-z]+_[0-9a-f]+$")


class _NumberCursor(_Cursor):
    after: int = Field(0, ge=0, lt=2**63)


IdCursor = Annotated[_IdCursor, Query()]
NumberCursor = Annotated[_NumberCursor, Query()]
