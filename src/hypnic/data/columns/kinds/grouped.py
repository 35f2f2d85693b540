"""What categorical and ordered columns share: a softmax group of units, whose last member may be the blank."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.kinds.base import ColumnKind, Units
from hypnic.spec.columns import Categorical, Ordered
from hypnic.spec.transform import Placement, Transform

UNKNOWN = -1  # the member of a cell that has none
BLANK = "(blank)"  # the label of that unit

Grouped = TypeVar("Grouped", bound=Categorical | Ordered)


class GroupedKind(ColumnKind[Grouped]):
    """A data set's missing cell turns the blank on. A request's is unknown, as is one in a column with no blank."""

    def __init__(self, transform: Transform, placements: Sequence[Placement[Grouped]]) -> None:
        super().__init__(transform, placements)
        specs = self.column_specs()
        # Each is [columns].
        self._sizes = np.array([spec.group_size for spec in specs])
        self._starts = self._sizes.cumsum() - self._sizes  # among this kind's units
        self._blanks = np.where([spec.has_blank for spec in specs], self._sizes - 1, UNKNOWN)

    @abstractmethod
    def members(self, cells: NDArray[Any]) -> NDArray[np.intp]:
        """Return [rows, this kind's columns]: each cell's position in its group, or UNKNOWN. Any will do for NaN."""

    def encode(self, cells: NDArray[Any], units: Units, *, from_dataset: bool) -> None:
        is_missing = np.isnan(cells[:, self.columns])
        members = np.where(is_missing, self._blanks if from_dataset else UNKNOWN, self.members(cells))
        is_unknown = members == UNKNOWN
        groups = units[:, self.units]
        groups[:] = 0
        groups[np.arange(len(cells))[:, None], self._starts + np.maximum(members, 0)] = 1
        if is_unknown.any():
            groups[is_unknown.repeat(self._sizes, axis=1)] = np.nan
