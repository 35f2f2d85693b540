"""The numbers that a column can spell, given the precision that it is written with."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypnic.data.profiling.statistics import Floats

MAX_DECIMALS = 60
SAMPLE = 100  # values, which rule out most counts of decimals before the whole column is tried


class Grid(NamedTuple):
    """The multiples of `multiple` × 10^−`decimals`."""

    decimals: int
    multiple: int = 1

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Grid":
        """Return the coarsest decimal grid that holds the values, as far as their type has digits."""
        nonzero = values[values != 0]
        if not len(nonzero):
            return cls(0)
        digits = 9 if values.dtype == np.float32 else 17
        most = digits - math.ceil(math.log10(np.abs(nonzero).min()))
        most = min(max(most, 0), MAX_DECIMALS)
        sample = nonzero[:: len(nonzero) // SAMPLE + 1]
        for decimals in range(most + 1):
            if _have_decimals(sample, decimals) and _have_decimals(nonzero, decimals):
                return cls(decimals, _round_divisor(nonzero, decimals))
        return cls(most)

    @property
    def step(self) -> float:
        return self.multiple / 10.0**self.decimals

    def midway(self, numbers: Floats | float) -> Floats:
        """Return the nearest points midway between two of the grid's. No cell holds one, so they are safe to keep."""
        scale = 10.0**self.decimals
        steps = np.floor(np.multiply(numbers, scale) / self.multiple)
        return np.asarray((steps + 0.5) * self.multiple / scale)


def _have_decimals(values: NDArray[Any], decimals: int) -> bool:
    scale = 10.0**decimals
    rounded = np.rint(values.astype(np.float64) * scale) / scale
    return bool((rounded.astype(values.dtype) == values).all())


def _round_divisor(values: NDArray[Any], decimals: int) -> int:
    """Return the largest divisor of a power of ten, such as 25 or 500, that divides the values' digits."""
    digits = np.rint(values.astype(np.float64) * 10.0**decimals)
    if np.abs(digits).max() >= 2**53 or len(values) < 10:  # a few values may share a divisor by chance
        return 1
    return math.gcd(int(np.gcd.reduce(digits.astype(np.int64))), 10**15)
