"""Refusing data that is within the range of a model's one scale, yet plainly written on another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.profiling.statistics import are_whole
from hypnic.errors import Mismatch
from hypnic.spec.layout import Profile
from hypnic.spec.transform import Transform

ENOUGH_CELLS = 8  # so many are no accident


def wrong_scale(finding: str, low: float, high: float) -> Mismatch:
    return Mismatch(
        f"{finding} the model was trained on values from {low:g} to {high:g}. Send data in the training data's units."
    )


def check_dataset(transform: Transform, data: Profile) -> None:
    """Raise Mismatch if a whole data set lies between 0 and 1, and the model's scale is another."""
    if not transform.scale:
        return
    low, high = transform.scale
    if 0 < data.maximum <= 1:
        _refuse_fractions(low, high)
    if data.whole_numbers and data.minimum == 0 and data.maximum == 1:
        _refuse_bits(transform, low, high)


def check_request(transform: Transform, cells: NDArray[Any]) -> None:
    """Do the same for a request. That takes more evidence, since a few rows may well be nearly blank."""
    low, high = transform.scale or (0, 1)
    if (low, high) == (0, 1):
        return
    maximum = np.fmax.reduce(cells, None)
    if not 0 < maximum <= 1 or np.fmin.reduce(cells, None) < 0:
        return
    if not are_whole(cells):
        expects_whole = transform.whole_numbers or high == 255
        if expects_whole and (maximum > 0.5 or np.count_nonzero(cells > 0.05) >= ENOUGH_CELLS):
            _refuse_fractions(low, high)
    elif high == 255 and np.count_nonzero(cells == 1) >= ENOUGH_CELLS:
        _refuse_fractions(low, high)
    elif (cells == 0).any():
        _refuse_bits(transform, low, high)


def _refuse_fractions(low: float, high: float) -> None:
    if high >= 16:
        raise wrong_scale("The values are all fractions of 1, but", low, high)


def _refuse_bits(transform: Transform, low: float, high: float) -> None:
    if low and not transform.intensities:  # to a model of −1 and 1, a 0 would be half on
        raise wrong_scale("The values are all 0 or 1, but", low, high)
