"""Refusing numbers that are on another scale than a binary column or an intensity was trained on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.profiling.statistics import are_whole
from hypnic.errors import Mismatch
from hypnic.spec.columns import Binary, Intensity
from hypnic.spec.transform import Transform

KNOWN_RANGES = {(0, 1), (-1, 1), (0, 255)}  # whose ends are limits, not just the extremes that happened to occur
ROUNDING = 1e-6
PLAINLY = 8  # so many cells are no accident
_ADVICE = "the model was trained on values from {:g} to {:g}. Send data in the training data's units."


def check_range(transform: Transform, column: int, minimum: float, maximum: float, run: Binary | Intensity) -> None:
    low, high = run.low, run.high
    # New intensities may well pass the extremes of the old; such values count as the extreme.
    margin = (high - low) * (ROUNDING if isinstance(run, Binary) or (low, high) in KNOWN_RANGES else 1)
    floor, ceiling = low - (margin if low else ROUNDING), high + (margin if high else ROUNDING)
    if minimum < floor or maximum > ceiling:
        place = f" in {transform.name_of(column)}" if run.count == 1 else ""
        value = minimum if minimum < floor else maximum
        raise Mismatch(f"The value {value:g}{place} is out of range: {_ADVICE.format(low, high)}")


def refuse_fractions(low: float, high: float) -> None:
    if high >= 16:
        raise Mismatch(f"The values are all fractions of 1, but {_ADVICE.format(low, high)}")


def refuse_bits(transform: Transform, low: float, high: float) -> None:
    """To a model of −1 and 1, a 0 would be half on."""
    if low and not transform.intensities:
        raise Mismatch(f"The values are all 0 or 1, but {_ADVICE.format(low, high)}")


def check_request(transform: Transform, cells: NDArray[Any]) -> None:
    """Judge a request as a whole. Unlike a data set, a few rows may well be nearly blank."""
    low, high = transform.scale or (0, 1)
    if (low, high) == (0, 1) or not (
        0 < (top := np.fmax.reduce(cells, None)) <= 1 and np.fmin.reduce(cells, None) >= 0
    ):
        return
    if not are_whole(cells):
        if (transform.whole_numbers or high == 255) and (top > 0.5 or np.count_nonzero(cells > 0.05) >= PLAINLY):
            refuse_fractions(low, high)
    elif high == 255 and np.count_nonzero(cells == 1) >= PLAINLY:
        refuse_fractions(low, high)
    elif (cells == 0).any():
        refuse_bits(transform, low, high)
