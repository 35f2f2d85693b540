"""The kinds of column, and so of visible unit. Neighbours that are alike share one entry, so wide data stays short."""

import math
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from hypnic.spec.base import Label, Record

Kind = Literal["binary", "intensity", "gaussian", "categorical"]
LARGEST = 3.5e38  # just past float32's largest number
SMALLEST = 1e-37  # and its smallest that keeps all its digits


def _distinct(labels: list[Label]) -> list[Label]:
    if not all(
        isinstance(label, str) or abs(label) < (2**63 if isinstance(label, int) else math.inf) for label in labels
    ):
        raise ValueError("a number is not finite, or is past 64 bits")
    if len(set(map(str, labels))) < len(labels):
        raise ValueError("a value is listed twice")
    return labels


Spellings = Annotated[list[Label], AfterValidator(_distinct)]
Value = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Spread = Annotated[float, Field(ge=SMALLEST, le=2 * LARGEST)]


def _check_scale(low: float, high: float) -> None:
    if not SMALLEST < high - low < LARGEST / 2 or max(-low, high) > LARGEST / 2:
        raise ValueError("`low` must be below `high`, and both must fit a float32")


class _Run(Record):
    model_config = ConfigDict(frozen=True)

    count: int = Field(default=1, ge=1)
    """How many neighbouring columns this entry describes."""


class _Listed(_Run):
    values: Spellings

    @property
    def is_text(self) -> bool:
        """A data set stores text as positions in `values`, and numbers as they are."""
        return isinstance(self.values[0], str)

    @model_validator(mode="after")
    def _of_one_type(self) -> Self:
        if len({isinstance(value, str) for value in self.values}) != 1:
            raise ValueError("the values must be all text or all numbers")
        if any(not isinstance(value, str) and abs(value) > LARGEST for value in self.values):
            raise ValueError("the values must fit a float32")
        return self


class Binary(_Listed):
    kind: Literal["binary"] = "binary"
    values: Spellings = Field(default=[0, 1], min_length=2, max_length=2)
    """Off, then on."""

    @property
    def low(self) -> float:
        return 0 if self.is_text else float(self.values[0])

    @property
    def high(self) -> float:
        return 1 if self.is_text else float(self.values[1])

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        _check_scale(self.low, self.high)
        return self


class Intensity(_Run):
    """A value is the probability that a binary unit is on."""

    kind: Literal["intensity"] = "intensity"
    low: float
    """The value that turns the unit off."""
    high: float
    """The value that turns the unit on."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        _check_scale(self.low, self.high)
        return self


class Gaussian(_Run):
    """The unit is (x − mean) / deviation, with asinh(x / knee) in place of x in a column with a long tail."""

    kind: Literal["gaussian"] = "gaussian"
    minimum: Value
    maximum: Value
    mean: Value
    deviation: Spread
    knee: Spread | None = None
    decimals: int = Field(ge=0, le=60)
    """Answers are rounded to these, and stay between `minimum` and `maximum`."""


class Categorical(_Listed):
    """A softmax group with one unit for each value."""

    kind: Literal["categorical"] = "categorical"


AnyColumnSpec = Annotated[Binary | Intensity | Gaussian | Categorical, Field(discriminator="kind")]
