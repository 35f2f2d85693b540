"""Whether the samples lie nearer to the training rows than other real rows do, as copies would."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from hypnic.measures.comparison import UNLISTED, Candidates, Cells, Comparison, Measure, table_score
from hypnic.schemas import measures

MOST_ROWS = 3000  # of each candidate,
MOST_PAIRS = 2**32  # and of their cells with a training row's
PAIRS_PER_STEP = 2**25
MOST_DISTANCES = 2**21  # in memory at once
NEAR_SHARE = 0.05  # of the held-out rows

Points = NDArray[np.float64]


class Nearness(Measure):
    """A step for each candidate and chunk of its rows. `results` has each row's distance to its nearest training row.

    The distance is Gower's: the mean over the columns of a number's gap as a share of its range, and of 1 for a
    category that differs. A blank lies a whole range below the least number. Pooled categories count as one, or a
    copy of a row with a rare category would pass for a new row.
    """

    name = "nearness"

    def __init__(self, comparison: Comparison, training: Cells) -> None:
        self._is_category = comparison.is_category
        self._pooled = np.array([column.pooled for column in comparison.columns if column.is_category])
        numbers = training[:, ~self._is_category].astype(np.float64)
        self._least = np.nan_to_num(np.fmin.reduce(numbers))
        ranges = np.fmax.reduce(numbers) - self._least
        self._ranges = np.where(ranges > 0, ranges, 1)
        self._numbers, self._categories = self._points(training)

        count = min(MOST_ROWS, MOST_PAIRS // training.size)
        self._candidates = [rows[:count] for rows in comparison.candidates]
        self._chunk_size = max(1, min(count, PAIRS_PER_STEP // training.size, MOST_DISTANCES // len(training)))
        self._chunks = math.ceil(max(map(len, self._candidates)) / self._chunk_size)
        self.results = np.zeros((len(Candidates._fields) * self._chunks, self._chunk_size))

    def _points(self, rows: Cells) -> tuple[Points, Points]:
        """Return the rows' scaled numbers, and their categories."""
        numbers = (rows[:, ~self._is_category] - self._least) / self._ranges
        categories = rows[:, self._is_category].astype(np.float64)
        categories = np.where(categories == UNLISTED, self._pooled, categories)
        return np.nan_to_num(numbers, nan=-1), np.nan_to_num(categories, nan=UNLISTED - 1)

    def _compute(self, step: int) -> Points:
        candidate, chunk = divmod(step, self._chunks)
        rows = self._candidates[candidate][chunk * self._chunk_size :][: self._chunk_size]
        numbers, categories = self._points(rows)
        distances = cdist(numbers, self._numbers, "cityblock")
        if self._is_category.any():
            distances += cdist(categories, self._categories, "hamming") * self._is_category.sum()
        nearest = distances.min(1) / len(self._is_category)
        return np.pad(nearest, (0, self._chunk_size - len(rows)))

    def result(self) -> measures.Nearness:
        padded = self.results.reshape(len(self._candidates), -1)
        distances = [found[: len(rows)] for found, rows in zip(padded, self._candidates, strict=True)]
        _, held_out, _ = distances
        near = np.quantile(held_out, NEAR_SHARE)
        return measures.Nearness(
            training_rows=len(self._numbers),
            too_near=table_score((each < near).mean() for each in distances),
            copies=table_score((each == 0).mean() for each in distances),
            distance=table_score(each.mean() for each in distances),
        )
