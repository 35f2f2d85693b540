"""What binary columns and intensities share: one Bernoulli unit, which is the cell rescaled to run from 0 to 1."""

from abc import abstractmethod
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.kinds.base import ColumnKind, DecodeOptions, Units
from hypnic.data.columns.scales import wrong_scale
from hypnic.spec.column_base import ColumnSpec
from hypnic.spec.columns import Binary, Intensity
from hypnic.spec.layout import Profile
from hypnic.spec.transform import Transform

ROUNDING = 1e-6

Scaled = TypeVar("Scaled", bound=Binary | Intensity)


class ScaledKind(ColumnKind[Scaled]):
    """A unit is (cell − low) / (high − low)."""

    @classmethod
    @abstractmethod
    def tolerance(cls, spec: Scaled) -> float:
        """Return how far a cell may lie past an end of the scale, as a share of the scale. It is then unknown."""

    @classmethod
    def check_dataset(cls, transform: Transform, column: int, spec: Scaled, found: ColumnSpec, data: Profile) -> None:
        low, high = found.value_range
        cls._check_range(transform, column, spec, max(low, data.minimum), min(high, data.maximum))

    def encode(self, cells: NDArray[Any], units: Units, *, from_dataset: bool) -> None:
        for spec, columns, place in self.placements:
            given = cells[:, columns]
            minimum = float(np.fmin.reduce(given, None))
            maximum = float(np.fmax.reduce(given, None))
            if not spec.is_text:
                self._check_range(self.transform, columns.start, spec, minimum, maximum)
            result = units[:, place]
            result[:] = given
            if (spec.low, spec.high) != (0, 1):
                result -= spec.low
                result /= spec.high - spec.low
            if minimum < spec.low or maximum > spec.high:
                result.clip(0, 1, out=result)
                result[off_scale(given, spec.low, spec.high)] = np.nan

    def unseen(self, cells: NDArray[Any]) -> NDArray[np.bool_]:
        masks = [off_scale(cells[:, columns], spec.low, spec.high) for spec, columns, _ in self.placements]
        return np.concatenate(masks, axis=1)

    def decode(self, units: NDArray[Any], cells: NDArray[Any], options: DecodeOptions) -> None:
        for spec, columns, place in self.placements:
            cells[:, columns] = self.rescale(units[:, place], spec, options)
            if cells.dtype == np.float64 and spec.high - spec.low >= 1:
                cells[:, columns] = cells[:, columns].round(6)  # or float32's noise would show as digits

    def rescale(self, units: NDArray[Any], spec: Scaled, options: DecodeOptions) -> NDArray[Any]:
        """Return the cells of one spec's units."""
        if (spec.low, spec.high) == (0, 1):
            return units
        cells: NDArray[Any] = units * (spec.high - spec.low) + spec.low
        return cells.clip(spec.low, spec.high)

    @classmethod
    def _check_range(cls, transform: Transform, column: int, spec: Scaled, minimum: float, maximum: float) -> None:
        low = spec.low
        high = spec.high
        margin = (high - low) * cls.tolerance(spec)
        # An end at 0 is a limit, and not just the extreme that happened to occur.
        floor = low - (margin if low else ROUNDING)
        ceiling = high + (margin if high else ROUNDING)
        if minimum < floor or maximum > ceiling:
            value = minimum if minimum < floor else maximum
            place = f" in {transform.name_of(column)}" if spec.count == 1 else ""
            raise wrong_scale(f"The value {value:g}{place} is out of range:", low, high)


def off_scale(cells: NDArray[Any], low: float, high: float) -> NDArray[np.bool_]:
    """Return whether each cell lies past an end of the scale, by more than rounding."""
    margin = (high - low) * ROUNDING
    return (cells < low - margin) | (cells > high + margin)
