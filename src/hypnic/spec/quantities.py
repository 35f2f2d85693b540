"""The kinds of column that are written as text and learned as ordered bins: amounts and dates."""

from collections.abc import Mapping
from graphlib import TopologicalSorter
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hypnic.spec.base import Label
from hypnic.spec.columns import POOLED, ColumnSpec, Ordered, check_positions
from hypnic.spec.notation import AmountNotation, DateNotation


class Amount(Ordered):
    """Numbers with a unit or with marks for thousands, or with a few words among them."""

    rank = 5

    kind: Literal["amount"] = "amount"  # type: ignore[assignment]
    notation: AmountNotation = AmountNotation()
    remarks: list[Annotated[str, Field(max_length=1000)]] = Field(default=[], max_length=1000)
    """Those words, such as `unknown` and `<0.3`. Each has a unit, after the bins."""
    rare: list[int] = Field(default=[])
    """In a data set: the positions of the remarks that a new model pools."""

    @property
    def group_size(self) -> int:
        return self.bins + len(self.remarks) + self.has_blank

    @property
    def is_text(self) -> bool:
        return True

    @property
    def rare_values(self) -> list[Label]:
        return [self.remarks[at] for at in self.rare]

    def for_model(self) -> Self:
        if not self.rare:
            return self
        kept = [remark for at, remark in enumerate(self.remarks) if at not in self.rare and remark != POOLED]
        return self.model_copy(update={"remarks": [*kept, POOLED], "rare": []})

    @model_validator(mode="after")
    def _check_rare(self) -> Self:
        check_positions(self.rare, self.remarks)
        return self


class Date(ColumnSpec):
    """Dates, times or both, as up to three softmax groups: when, the day of the week, and the time of day."""

    unit_kind = "softmax"
    rank = 6
    is_shared = False

    kind: Literal["date"] = "date"
    notation: DateNotation
    step: Literal["month", "day", "tick"]
    """What `when` counts."""
    tick: int = Field(default=1, ge=1, le=86_400)
    """The seconds that every time is a multiple of."""
    day_of_month: int = Field(default=1, ge=1, le=31)
    """Of dates that step by months. 31 is a month's last day."""
    follows: int | None = None
    """The position of a column of dates that this one comes after."""
    is_distance: bool = False
    """Whether `when` counts from that column's date, and not from the start of 1970."""
    when: Amount
    weekday: Amount | None = None
    """Monday is 0."""
    time: Amount | None = None
    """In ticks since midnight."""
    weekmask: str = Field(default="1111111", pattern="^[01]{7}$")
    """The days of the week that occur, from Monday."""

    @property
    def parts(self) -> list[Amount]:
        return [part for part in (self.when, self.weekday, self.time) if part]

    @property
    def group_sizes(self) -> tuple[int, ...]:
        return tuple(part.group_size for part in self.parts)

    @property
    def group_size(self) -> int:
        return sum(self.group_sizes)

    @property
    def bin_counts(self) -> tuple[int, ...]:
        weekday = [0] if self.weekday else []  # Saturday is no more like Friday than Monday is
        time = [self.time.bins] if self.time else []
        return self.when.bins, *weekday, *time

    @property
    def is_text(self) -> bool:
        return True

    @property
    def rare_values(self) -> list[Label]:
        return self.when.rare_values

    def for_model(self) -> Self:
        return self.model_copy(update={"when": self.when.for_model()})

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if any(part.count != 1 for part in self.parts) or "1" not in self.weekmask:
            raise ValueError("each part must be one column, and some day of the week must occur")
        if self.is_distance and (self.follows is None or self.step == "month"):
            raise ValueError("a distance is from the column that it follows, in days or ticks")
        return self


def earliest_first(dates: Mapping[int, Date]) -> list[int]:
    """Return the columns of dates so that each comes after the one it follows. Raise ValueError if none can."""
    followed = {column: [] if spec.follows is None else [spec.follows] for column, spec in dates.items()}
    order = list(TopologicalSorter(followed).static_order())
    if len(order) > len(dates):
        raise ValueError("a column of dates can follow only another")
    return order
