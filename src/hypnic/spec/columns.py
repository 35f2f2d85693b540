"""What a data set or a model stores about each kind of column. `hypnic.data.columns.kinds` has their behaviour."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from hypnic.spec.base import Label, Record

LARGEST = 3.5e38  # just past float32's largest number
SMALLEST = 1e-37  # the smallest float32 that keeps all its digits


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


def _check_scale(low: float, high: float) -> None:
    if not SMALLEST < high - low < LARGEST / 2 or max(-low, high) > LARGEST / 2:
        raise ValueError("`low` must be below `high`, and both must fit a float32")


DistinctLabels = Annotated[list[Label], AfterValidator(_check_labels)]
Float32 = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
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

    count: int = Field(default=1, ge=1)
    """How many neighbouring columns this entry describes."""

    @property
    def group_size(self) -> int | None:
        """The size of each column's group of units, or None if a column is a single unit."""
        return None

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


class _Listed(ColumnSpec):
    values: DistinctLabels

    @property
    def categories(self) -> Sequence[Label]:
        return self.values

    @property
    def is_text(self) -> bool:
        return isinstance(self.values[0], str)

    @model_validator(mode="after")
    def _check_types(self) -> Self:
        if len({isinstance(value, str) for value in self.values}) != 1:
            raise ValueError("the values must be all text or all numbers")
        if any(not isinstance(value, str) and abs(value) > LARGEST for value in self.values):
            raise ValueError("the values must fit a float32")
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

    @property
    def value_range(self) -> tuple[float, float]:
        return self.minimum, self.maximum


class Categorical(_Listed):
    """A softmax group with one unit for each value."""

    unit_kind = "softmax"
    rank = 3

    kind: Literal["categorical"] = "categorical"

    @property
    def group_size(self) -> int:
        return len(self.values)

    @property
    def value_range(self) -> tuple[float, float]:
        return float(self.values[0]), float(self.values[-1])


AnyColumnSpec = Annotated[Binary | Intensity | Gaussian | Categorical, Field(discriminator="kind")]
