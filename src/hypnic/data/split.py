"""Which rows of a data set are held out for validation."""

import numpy as np
from numpy.typing import NDArray

MIN_ROWS = 200  # a smaller data set needs every row, and a tenth of it would measure little
MAX_HELD_OUT = 5000


def default_fraction(rows: int) -> float:
    """Return the share of the rows that a job holds out unless it is told otherwise."""
    return 0 if rows < MIN_ROWS else min(0.1, MAX_HELD_OUT / rows)


def held_out(rows: int, labels: NDArray[np.integer] | None, fraction: float) -> NDArray[np.bool_]:
    """Return a mask of the held-out rows: shuffled, stratified, and leaving every class a row to train on.

    It depends on no seed, and a larger fraction only adds rows, so a job that goes on from another job's model does
    not validate on rows that the model was trained on.
    """
    if labels is None:
        labels = np.zeros(rows, np.int32)
    labels = labels + 1  # the rows with no label, at −1, are split as a class of their own
    shuffled = np.random.RandomState(0).permutation(rows)  # unlike Generator's, this stream is frozen for good
    by_class = shuffled[labels[shuffled].argsort(kind="stable")]
    # How far through its class each row is. Taking the lowest takes from every class in proportion.
    depth = np.full(rows, np.inf)
    for members in np.split(by_class, np.bincount(labels).cumsum()[:-1]):
        depth[members[:-1]] = (np.arange(len(members) - 1) + 0.5) / len(members)
    by_depth = shuffled[depth[shuffled].argsort(kind="stable")]
    chosen = by_depth[: round(rows * fraction)]
    mask = np.zeros(rows, np.bool_)
    mask[chosen] = np.isfinite(depth[chosen])  # the last row of a class is never held out
    return mask
