"""What a data set or a model stores about each kind of column. `hypnic.data.columns.kinds` has their behaviour."""

import bisect
import operator
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hypnic.spec.base import Label
from hypnic.spec.column_base import (
    LARGEST,
    POOLED,
    ColumnSpec,
    DistinctLabels,
    Float32,
    RowCount,
    Spread,
    check_positions,
    check_scale,
)
from hypnic.spec.notation import AmountNotation, DateNotation
from hypnic.spec.rounding import narrowed


class _Listed(ColumnSpec):
    values: DistinctLabels
    rare: list[int] = Field(default=[], exclude_if=operator.not_)
    """In a data set: the positions of the values that a new model pools."""

    @property
    def categories(self) -> Sequence[Label]:
        return self.values

    @property
    def is_text(self) -> bool:
        return isinstance(self.values[0], str)

    @property
    def rare_values(self) -> list[Label]:
        return [self.values[at] for at in self.rare]

    def for_model(self) -> ColumnSpec:
        if not self.rare:
            return self
        rare = set(self.rare)
        kept = [str(value) for at, value in enumerate(self.values) if at not in rare and value != POOLED]
        return Categorical.model_validate(dict(self) | {"kind": "categorical", "values": [*kept, POOLED], "rare": []})

    @model_validator(mode="after")
    def _check_types(self) -> Self:
        if len({isinstance(value, str) for value in self.values}) != 1:
            raise ValueError("the values must be all text or all numbers")
        if any(not isinstance(value, str) and abs(value) > LARGEST for value in self.values):
            raise ValueError("the values must fit a float32")
        check_positions(self.rare, self.values)
        return self


class Intensity(ColumnSpec):
    """A value is the probability that a binary unit is on."""

    unit_kind = "bernoulli"
    rank = 0
    is_probability = True

    kind: Literal["intensity"] = "intensity"
    low: float
    """The value that turns the unit off."""
    high: float
    """The value that turns the unit on."""

    @property
    def scale(self) -> tuple[float, float]:
        return self.low, self.high

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        check_scale(self.low, self.high)
        return self


class Binary(_Listed):
    """One binary unit for a column with two values."""

    unit_kind = "bernoulli"
    rank = 1

    kind: Literal["binary"] = "binary"
    values: DistinctLabels = Field(default=[0, 1], min_length=2, max_length=2)
    """Off, then on."""

    @property
    def low(self) -> float:
        return 0 if self.is_text else float(self.values[0])

    @property
    def high(self) -> float:
        return 1 if self.is_text else float(self.values[1])

    @property
    def scale(self) -> tuple[float, float] | None:
        return None if self.is_text else (self.low, self.high)

    @property
    def may_list_unseen(self) -> bool:
        return not self.is_text  # a column of nothing but 1 is listed with a 0 too

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        check_scale(self.low, self.high)
        return self


class Gaussian(ColumnSpec):
    """The unit is (x − mean) / deviation, with asinh(x / knee) in place of x in a column with a long tail."""

    unit_kind = "gaussian"
    rank = 2

    kind: Literal["gaussian"] = "gaussian"
    minimum: Float32
    maximum: Float32
    mean: Float32
    deviation: Spread
    knee: Spread | None = None
    decimals: int = Field(ge=0, le=60)
    """Answers are rounded to these, and stay between `minimum` and `maximum`."""
    rounded_range: bool = Field(default=False, exclude_if=operator.not_)
    """Whether those two are round numbers just inside the data's extremes, and not the extremes themselves."""

    @property
    def value_range(self) -> tuple[float, float]:
        return self.minimum, self.maximum

    def for_model(self) -> Self:
        if self.rounded_range:
            return self
        minimum, maximum = narrowed(self.minimum, self.maximum)
        return self.model_copy(update={"minimum": float(minimum), "maximum": float(maximum), "rounded_range": True})


class Categorical(_Listed):
    """A softmax group with one unit for each value."""

    unit_kind = "softmax"
    rank = 3

    kind: Literal["categorical"] = "categorical"
    has_blank: bool = Field(default=False, exclude_if=operator.not_)
    """Whether the group has one more unit, the last, for a blank cell."""

    @property
    def group_size(self) -> int:
        return len(self.values) + self.has_blank

    @property
    def value_range(self) -> tuple[float, float]:
        return float(self.values[0]), float(self.values[-1])


class Ordered(ColumnSpec):
    """A softmax group with one unit for each bin of a column of numbers. Members that have no order come after them.

    Within its bin, a sample is one of the `common` values or lies evenly between two `knots`, by their rows.
    """

    unit_kind = "softmax"
    rank = 4
    is_shared = False

    kind: Literal["ordered"] = "ordered"
    cuts: list[Float32]
    """Where each bin but the first begins."""
    common: list[Float32]
    """The values that many rows share."""
    common_rows: list[RowCount]
    knots: list[Float32]
    """Of the quantile curve of the other values."""
    rows_between: list[RowCount]
    """Each knot and the next."""
    decimals: int = Field(ge=0, le=60)
    multiple: int = Field(default=1, ge=1, le=10**15)
    """Values are multiples of this many of their last decimal place: 25 with 2 decimals, for quarters."""
    has_blank: bool = False
    """Whether the group has one more unit, the last, for a blank cell."""

    @property
    def bins(self) -> int:
        return len(self.cuts) + 1

    @property
    def group_size(self) -> int:
        return self.bins + self.has_blank

    @property
    def bin_counts(self) -> tuple[int, ...]:
        return (self.bins,)

    @property
    def value_range(self) -> tuple[float, float]:
        numbers = self.common + self.knots
        return min(numbers), max(numbers)

    @model_validator(mode="after")
    def _check_bins(self) -> Self:
        if any(low >= high for numbers in (self.cuts, self.knots) for low, high in pairwise(numbers)):
            raise ValueError("`cuts` and `knots` must ascend")
        if len(self.common_rows) != len(self.common) or len(self.rows_between) != len(self.knots[1:]):
            raise ValueError("each common value, and each pair of knots, must have its rows")
        pieces = zip(self.common + self.knots[:-1], self.common_rows + self.rows_between, strict=True)
        if len({bisect.bisect(self.cuts, number) for number, rows in pieces if rows}) < self.bins:
            raise ValueError("each bin must have rows")
        return self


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


AnyColumnSpec = Annotated[
    Binary | Intensity | Gaussian | Categorical | Ordered | Amount | Date, Field(discriminator="kind")
]
