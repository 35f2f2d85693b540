"""What a data set or a model stores about each kind of column. `hypnic.data.columns.kinds` has their behaviour."""

import bisect
import math
import operator
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from hypnic.spec.base import Label, Record
from hypnic.spec.rounding import narrowed

LARGEST = 3.5e38  # just past float32's largest number
SMALLEST = 1e-37  # the smallest float32 that keeps all its digits
MIN_ROWS = 10  # that must hold a number or a category for a model to keep it
POOLED = "(other)"  # the category that stands for all rarer ones


def is_storable(label: Label) -> bool:
    """Return whether JSON writers and databases can hold a label or a category."""
    if isinstance(label, str):
        return True
    if isinstance(label, int):
        return abs(label) < 2**63
    return math.isfinite(label)


def _check_labels(labels: list[Label]) -> list[Label]:
    if not all(map(is_storable, labels)):
        raise ValueError("a number is not finite, or is past 64 bits")
    if len(set(map(str, labels))) < len(labels):
        raise ValueError("a value is listed twice")
    return labels


def check_positions(rare: list[int], values: Sequence[Label]) -> None:
    if not all(0 <= at < len(values) for at in rare):
        raise ValueError("`rare` must hold positions among the values")


def _check_scale(low: float, high: float) -> None:
    if not SMALLEST < high - low < LARGEST / 2 or max(-low, high) > LARGEST / 2:
        raise ValueError("`low` must be below `high`, and both must fit a float32")


DistinctLabels = Annotated[list[Label], AfterValidator(_check_labels)]
Float32 = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
RowCount = Annotated[int, Field(ge=0, lt=2**53)]
Spread = Annotated[float, Field(ge=SMALLEST, le=2 * LARGEST)]


class ColumnSpec(Record):
    """Describes one column, or several neighbours that are alike, so that wide data has a short description."""

    model_config = ConfigDict(frozen=True)

    # The kind of this column's units, as the engine names it.
    unit_kind: ClassVar[str]
    # Kinds of column take their units in this order. Stored weights depend on it, so a kind's rank never changes.
    rank: ClassVar[int]
    # Whether a cell is its unit's probability of being on, and not its state.
    is_probability: ClassVar[bool] = False
    # Whether alike neighbours share one spec. If long lists did, a small file could ask for any amount of memory.
    is_shared: ClassVar[bool] = True

    count: int = Field(default=1, ge=1)
    """How many neighbouring columns this entry describes."""

    @property
    def group_size(self) -> int | None:
        """How many units each column has in softmax groups, or None if a column is a single unit."""
        return None

    @property
    def group_sizes(self) -> tuple[int, ...]:
        """The size of each of a column's groups. Most kinds have one or none."""
        return (self.group_size,) if self.group_size else ()

    @property
    def bin_counts(self) -> tuple[int, ...]:
        """How many units at the start of each group are bins, in ascending order."""
        return (0,) * len(self.group_sizes)

    @property
    def categories(self) -> Sequence[Label]:
        """The values that the column holds, if it has a list of them."""
        return ()

    @property
    def is_text(self) -> bool:
        """Whether the user writes the cells as text."""
        return False

    @property
    def words(self) -> Sequence[Label]:
        """The categories, if they are text. A cell is then a position in this list."""
        return self.categories if self.is_text else ()

    @property
    def scale(self) -> tuple[float, float] | None:
        """The numbers that turn the unit off and on, if the unit is just the cell rescaled."""
        return None

    @property
    def value_range(self) -> tuple[float, float]:
        """Bounds on the cells of a column of numbers."""
        return self.scale or (-math.inf, math.inf)

    @property
    def may_list_unseen(self) -> bool:
        """Whether `categories` may include a value that no row held."""
        return False

    @property
    def rare_values(self) -> list[Label]:
        """In a data set: the values that a new model pools."""
        return []

    def for_model(self) -> "ColumnSpec":
        """Return a data set's spec as a new model keeps it: with nothing that under MIN_ROWS rows hold."""
        return self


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
        _check_scale(self.low, self.high)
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
        _check_scale(self.low, self.high)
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
