"""Columns of measurements. Each is standardised into one Gaussian unit."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.kinds.base import ColumnKind, DecodeOptions, Units, with_integers
from hypnic.data.profiling import statistics
from hypnic.data.profiling.statistics import FLOAT32_DIGITS, FLOAT64_DIGITS, Floats, Positions
from hypnic.data.profiling.survey import Survey
from hypnic.data.spelling import shortest
from hypnic.data.table import Array
from hypnic.spec.column_base import MIN_ROWS, SMALLEST
from hypnic.spec.columns import Gaussian
from hypnic.spec.rounding import roundest, widened
from hypnic.spec.transform import Placement, Transform

# With fewer rows than this, or so many columns of numbers, bins have too many weights to learn.
FEW_ROWS = 60
MANY_COLUMNS = 1000
ROUGHNESS = 0.1  # in deviations. The network's own biases and spreads make up the difference
FLOAT32_MAX = float(np.finfo(np.float32).max)
LONG_TAIL = 2  # the skewness of an exponential distribution
MAX_DEVIATIONS = 1e4  # that a unit goes from its mean, so that every sum and square stays finite


class GaussianKind(ColumnKind[Gaussian]):
    needs_float64 = True  # so that a rounded cell is exact

    @classmethod
    def recognise(cls, survey: Survey, columns: list[int]) -> list[int]:
        rows = survey.table.values.shape[0]
        if len(columns) >= MANY_COLUMNS or survey.is_image:
            return columns
        if rows < FEW_ROWS:
            return [column for column in columns if not survey.has_blanks(column)]  # a unit cannot be blank
        return []

    @classmethod
    def fit(cls, survey: Survey, columns: list[int]) -> list[Gaussian]:
        values = survey.table.values
        positions = np.array(columns, np.intp)
        minimum = survey.summary.minimum[positions]
        maximum = survey.summary.maximum[positions]
        knees, mean, deviation = _standardisation(values, positions)

        # Where a column has few different values, exact moments would give the rare ones away.
        counts = survey.value_counts(columns, MIN_ROWS)
        for at, column in enumerate(columns):
            if column in counts and min(counts[column].values()) < MIN_ROWS:
                mean[at] = _roughly(mean[at], deviation[at])
                deviation[at] = _roughly(deviation[at], deviation[at])
                if minimum[at] == maximum[at]:  # no range lies inside one value
                    minimum[at], maximum[at] = np.clip(widened(minimum[at], maximum[at]), -FLOAT32_MAX, FLOAT32_MAX)

        magnitude = np.fmin(knees, np.maximum(np.maximum(-minimum, maximum), SMALLEST))
        is_float64 = values.dtype == np.float64
        digits = FLOAT64_DIGITS if is_float64 else FLOAT32_DIGITS
        as_written: Callable[[float], float] = float if is_float64 else shortest
        max_decimals = np.maximum(digits - np.ceil(np.log10(magnitude)), 0).astype(int)
        decimals = statistics.decimals(values, positions, max_decimals)
        return [
            Gaussian(
                minimum=as_written(minimum[at]),
                maximum=as_written(maximum[at]),
                mean=as_written(mean[at]),
                deviation=shortest(deviation[at]),
                knee=None if np.isnan(knees[at]) else shortest(knees[at]),
                decimals=int(decimals[at]),
            )
            for at in range(len(columns))
        ]

    def __init__(self, transform: Transform, placements: Sequence[Placement[Gaussian]]) -> None:
        super().__init__(transform, placements)
        specs = [spec.for_model() for spec in self.column_specs()]  # so that no answer shows an exact extreme
        # Each is [columns].
        self._mean = np.array([spec.mean for spec in specs])
        self._deviation = np.array([spec.deviation for spec in specs])
        self._steps_in_one = np.array([10.0**spec.decimals for spec in specs])
        self._knee = np.array([spec.knee for spec in specs], np.float64)  # NaN for None
        self._has_knee = ~np.isnan(self._knee)
        # These two count steps of the last decimal place.
        self._least = np.rint(np.array([spec.minimum for spec in specs]) * self._steps_in_one)
        self._most = np.rint(np.array([spec.maximum for spec in specs]) * self._steps_in_one)
        ends = np.stack([self._least - 0.5, self._most + 0.5]) / self._steps_in_one
        self._walls = statistics.warp(ends, self._knee)  # [2, columns]

    def encode(self, cells: NDArray[Any], units: Units, *, from_dataset: bool) -> None:
        with np.errstate(over="ignore"):
            warped = statistics.warp(cells[:, self.columns], self._knee)
            standardised = (warped - self._mean) / self._deviation
        units[:, self.units] = standardised.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)

    def decode(self, units: NDArray[Any], cells: NDArray[Any], options: DecodeOptions) -> None:
        values = units[:, self.units] * self._deviation + self._mean
        if options.seed is not None:
            values = _reflected(values, *self._walls)
        with np.errstate(over="ignore"):
            values[:, self._has_knee] = np.sinh(values[:, self._has_knee]) * self._knee[self._has_knee]
            steps = np.rint(values * self._steps_in_one).clip(self._least, self._most)
        cells[:, self.columns] = steps / self._steps_in_one + 0  # adding 0 turns −0 into 0

    def spell(self, cells: NDArray[Any], rows: NDArray[np.object_]) -> None:
        is_whole = self._steps_in_one == 1
        whole = self.columns[is_whole]
        fractional = self.columns[~is_whole]
        rows[:, whole] = with_integers(cells[:, whole])
        rows[:, fractional] = cells[:, fractional]

    def log_jacobian(self, units: NDArray[Any]) -> NDArray[np.float64]:
        warped = (units[:, self.units] * self._deviation + self._mean)[:, self._has_knee]
        # x = knee × sinh(warped) has the slope knee × cosh(warped).
        log_slopes = np.log(self._knee[self._has_knee] / 2) + np.logaddexp(warped, -warped)
        return np.asarray(-np.log(self._deviation).sum() - log_slopes.sum(1))


def _roughly(number: float, size: float) -> float:
    """Return a round number that is near this one, for something of this size."""
    reach = ROUGHNESS * size
    return roundest(max(number - reach, -FLOAT32_MAX), min(number + reach, FLOAT32_MAX))


def _reflected(values: Floats, low: Floats, high: Floats) -> Floats:
    """Return the values with those past a wall reflected from it. To clip them would pile samples on the extremes."""
    width = np.maximum(high - low, SMALLEST)
    folded = high - np.abs((values - low) % (2 * width) - width)
    return np.where((values < low) | (values > high), folded, values)


def _standardisation(values: Array, columns: Positions) -> tuple[Floats, Floats, Floats]:
    """Return each column's knee, or NaN if it needs none, and its mean and deviation after the warp."""
    knees = np.full(len(columns), np.nan)
    mean, deviation, skewness = statistics.moments(values, columns, knees)

    # A long tail would squeeze most rows into a sliver of one deviation. Warp it, where that halves the skewness.
    skewed = np.flatnonzero(np.abs(skewness) > LONG_TAIL)
    trial_knees = np.maximum(statistics.small_magnitudes(values, columns[skewed]), 2 * SMALLEST)
    trial_knees = np.array([_roughly(knee, knee) for knee in trial_knees])  # or a lone value would be its own knee
    trial = statistics.moments(values, columns[skewed], trial_knees)
    helps = np.abs(trial.skewness) < np.abs(skewness[skewed]) / 2
    knees[skewed[helps]] = trial_knees[helps]
    mean[skewed[helps]] = trial.mean[helps]
    deviation[skewed[helps]] = trial.deviation[helps]

    # Any deviation will do for a constant column.
    deviation = np.where(deviation > 2 * SMALLEST, deviation, np.maximum(np.abs(mean), 1))
    return knees, mean, deviation
