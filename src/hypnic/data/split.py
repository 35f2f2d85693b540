"""Which rows of a data set are held out for validation."""

import numpy as np
from numpy.typing import NDArray

FEWEST_ROWS = 200  # a smaller data set needs every row, and a tenth of it would measure little
MOST_HELD_OUT = 5000


def default_fraction(rows: int) -> float:
    return 0 if rows < FEWEST_ROWS else min(0.1, MOST_HELD_OUT / rows)


def held_out(rows: int, labels: NDArray[np.integer] | None, fraction: float) -> NDArray[np.bool_]:
    """A mask of the held-out rows: shuffled, stratified, and leaving every class a row to train on.

    It depends on no seed, and a larger fraction only adds rows, so a job that goes on from another job's model does
    not validate on rows that the model was trained on.
    """
    labels = np.zeros(rows, np.int32) if labels is None else labels
    shuffled = np.random.RandomState(0).permutation(rows)  # unlike Generator's, this stream is frozen for good
    by_class = shuffled[labels[shuffled].argsort(kind="stable")]
    # How far through its class each row is. Taking the lowest takes from every class in proportion.
    depth = np.full(rows, np.inf)
    for members in np.split(by_class, np.bincount(labels).cumsum()[:-1]):
        depth[members[:-1]] = (np.arange(len(members) - 1) + 0.5) / len(members)
    chosen = shuffled[depth[shuffled].argsort(kind="stable")[: round(rows * fraction)]]
    mask = np.zeros(rows, np.bool_)
    mask[chosen] = np.isfinite(depth[chosen])
    return mask
