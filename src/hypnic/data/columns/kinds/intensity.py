"""Columns that hold the probability of a binary unit, on some scale: the pixels of an image."""

import math

import numpy as np

from hypnic.data.columns.kinds.listed import as_categories
from hypnic.data.columns.kinds.scaled import ROUNDING, ScaledKind
from hypnic.data.profiling.survey import Family, Survey
from hypnic.data.table import blocks
from hypnic.errors import InvalidData
from hypnic.spec.column_base import LARGEST, MIN_ROWS, ColumnSpec
from hypnic.spec.columns import Categorical, Intensity
from hypnic.spec.rounding import widened

STANDARD_SCALES = {(0, 1), (-1, 1), (0, 255)}  # whose ends are limits, and not just the extremes that occurred
SMALL_IMAGE = 64  # pixels
MAX_IMAGE_CLASSES = 100


class IntensityKind(ScaledKind[Intensity]):
    """Only a family is recognised as intensities. One column alone does not show that it is a pixel."""

    @classmethod
    def fit(cls, survey: Survey, columns: list[int]) -> list[Intensity]:
        minimum = float(np.nanmin(survey.summary.minimum[columns]))
        maximum = float(np.nanmax(survey.summary.maximum[columns]))
        outer = widened(minimum, maximum)
        if _is_rare(survey, columns, minimum):
            minimum = outer[0]
        if _is_rare(survey, columns, maximum):
            maximum = outer[1]
        return [_common_scale(minimum, maximum)] * len(columns)

    @classmethod
    def fit_family(cls, family: Family) -> dict[int, ColumnSpec]:
        if not family.is_small_valued:
            return {}
        spec = _common_scale(family.minimum, family.maximum)
        if not _are_pixels(family, spec):
            return {}
        specs: dict[int, ColumnSpec] = dict.fromkeys(family.columns.tolist(), spec)
        return specs | _class_column(family)

    @classmethod
    def tolerance(cls, spec: Intensity) -> float:
        # On any other scale, new values may well pass the extremes of the old ones.
        return ROUNDING if spec.scale in STANDARD_SCALES else 1


def _common_scale(minimum: float, maximum: float) -> Intensity:
    """Return one scale for all columns, so that a pixel that is dark in every training row may still light up."""
    low = min(minimum, 0)
    high = max(maximum, 0)
    if low >= -1 and high <= 1:
        low = math.floor(low)
        high = 1
    elif low == 0 and 128 <= high <= 255:
        high = 255
    if high - low > LARGEST / 3:
        raise InvalidData(
            f"The values run from {low:g} to {high:g}, too wide a range for intensities. Scale them down."
        )
    return Intensity(low=low, high=high)


def _is_rare(survey: Survey, columns: list[int], extreme: float) -> bool:
    """Return whether an extreme is a measurement that few rows hold, and not the end of a scale of pixels."""
    if abs(extreme) <= 1 or (extreme.is_integer() and abs(extreme) <= 255):
        return False
    rows = sum((block[:, columns] == extreme).any(1).sum() for block in blocks(survey.table.values))
    return bool(rows < MIN_ROWS)


def _are_pixels(family: Family, spec: Intensity) -> bool:
    if family.is_image:
        return family.maximum <= 1 or (family.minimum >= 0 and (family.whole or spec.high == 255))
    # An intensity has no spread of its own, so it would ruin marks or fractions. Flat rows must look like pictures.
    varying = family.minima < family.maxima
    if family.minimum < 0 or not varying.any():
        return False
    get_dark = np.median(family.minima[varying]) <= 0.1 * family.maximum
    get_bright = np.quantile(family.maxima[varying], 0.25) >= family.maximum / 2
    use_the_scale = bool(get_dark and get_bright)
    are_many = len(family.columns) >= SMALL_IMAGE
    if family.whole and family.maximum >= 250:
        return use_the_scale or are_many
    has_background = family.share_of_zeros > 0.25
    return use_the_scale and are_many and has_background and (family.whole or spec.high in (1, 255))


def _class_column(family: Family) -> dict[int, ColumnSpec]:
    """Find a column of classes before or after a square image, as MNIST is often saved with no header."""
    pixels = len(family.columns) - 1
    if pixels < SMALL_IMAGE or math.isqrt(pixels) ** 2 != pixels:
        return {}
    summary = family.survey.summary
    ends = family.columns[[0, -1]].tolist()
    for column, counts in family.survey.value_counts(ends, MAX_IMAGE_CLASSES).items():
        is_varied = max(counts.values()) < 0.9 * sum(counts.values())  # as a pixel in a corner is not
        if summary.whole[column] and summary.maximum[column] < MAX_IMAGE_CLASSES and is_varied:
            return {column: Categorical(values=as_categories(counts))}
    return {}
