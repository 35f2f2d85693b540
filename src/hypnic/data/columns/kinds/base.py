"""What every kind of column does."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypnic.data.profiling.survey import Family, Survey
from hypnic.data.table import Label
from hypnic.spec.column_base import ColumnSpec
from hypnic.spec.layout import Profile
from hypnic.spec.transform import Placement, Spec, Transform

Units = NDArray[np.float32]


class DecodeOptions(NamedTuple):
    """What the caller of `decode` wants."""

    imputing: bool = False  # the cells will stand among known ones, so they should be values that the column holds
    seed: int | None = None  # given if the units are a sample's states. Then a cell is drawn, and may be blank
    first_row: int = 0  # of these, among all that the seed draws
    stream: int = 0  # of the seed's, for a kind that converts its columns by way of another
    given: NDArray[Any] | None = None  # the known cells that the decoded ones will stand among, and NaN elsewhere


class ColumnKind(ABC, Generic[Spec]):
    """The class methods choose and describe a table's columns. An instance converts a model's columns of this kind.

    An instance has all those columns, so that it can convert them in a few array operations. Its methods are given
    whole rows, and read and write only their own columns and units.
    """

    takes_text: ClassVar[bool] = False  # whether a column of words can have this kind
    keeps_spelling: ClassVar[bool] = False  # whether asking for this kind has numbers read as text, so 007 stays 007
    needs_float64: ClassVar[bool] = False  # whether float32 would lose digits of the decoded cells

    @classmethod
    def recognise(cls, survey: Survey, columns: list[int]) -> list[int]:
        """Return those of the columns that should have this kind, when the user has not chosen one."""
        return []

    @classmethod
    @abstractmethod
    def fit(cls, survey: Survey, columns: list[int]) -> Sequence[Spec]:
        """Return a spec for each column. Raise InvalidData if the user chose this kind for one that cannot have it."""

    @classmethod
    def fit_family(cls, family: Family) -> dict[int, ColumnSpec]:
        """Return a spec for each of the family's columns if together they are of this kind, and otherwise none."""
        return {}

    @classmethod
    def check_dataset(cls, transform: Transform, column: int, spec: Spec, found: ColumnSpec, data: Profile) -> None:
        """Raise Mismatch if a data set's column, which `found` describes, holds what the model's column cannot."""
        return

    def __init__(self, transform: Transform, placements: Sequence[Placement[Spec]]) -> None:
        self.transform = transform
        self.placements = placements
        # The kind's units are neighbours. Its columns need not be.
        self.units = slice(placements[0].units.start, placements[-1].units.stop)
        self.columns = np.array([at for _, span, _ in placements for at in range(span.start, span.stop)], np.intp)

    def column_specs(self) -> list[Spec]:
        """Return the spec of each of `columns`."""
        return [spec for spec, _, _ in self.placements for _ in range(spec.count)]

    def parse(self, rows: NDArray[np.object_], unlisted_words: list[Any]) -> None:
        """Replace text in the rows with cells, as `Cells` describes. What is left is then read as plain numbers."""
        return

    def unseen(self, cells: NDArray[Any]) -> NDArray[np.bool_] | bool:
        """Return [rows, this kind's columns]: whether a cell holds a value that has no unit of its own."""
        return False

    @abstractmethod
    def encode(self, cells: NDArray[Any], units: Units, *, from_dataset: bool) -> None:
        """Write the units of the cells. The cells are a stored data set's or a request's, where NaN means unknown."""

    @abstractmethod
    def decode(self, units: NDArray[Any], cells: NDArray[Any], options: DecodeOptions) -> None:
        """Write the cells that the units stand for."""

    def spell(self, cells: NDArray[Any], rows: NDArray[np.object_]) -> None:
        """Write the cells into rows of Python objects, as the user spells them."""
        rows[:, self.columns] = cells[:, self.columns]

    def log_jacobian(self, units: NDArray[Any]) -> NDArray[np.float64] | float:
        """Return what turns each row's log density in units into its log density in cells."""
        return 0

    def unit_labels(self, spec: Spec) -> Sequence[Label | None]:
        """Return what each unit of one column stands for, or None for a unit that stands for the whole column."""
        return [None] * (spec.group_size or 1)


def with_integers(cells: NDArray[Any]) -> NDArray[np.object_]:
    """Return the cells as Python numbers, with the whole ones as integers, so that 3 is not spelled 3.0.

    NaN becomes None.
    """
    numbers = cells.astype(object)
    whole = (cells == np.rint(cells)) & (np.abs(cells) < 2**53)
    numbers[whole] = cells[whole].astype(np.int64)
    numbers[np.isnan(cells)] = None
    return numbers
