"""What the stored descriptions of all kinds of column have in common."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar

from pydantic import AfterValidator, ConfigDict, Field

from hypnic.spec.base import Label, Record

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


def check_scale(low: float, high: float) -> None:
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
