"""The engine's results for each call, in the user's terms."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.cells import Cells
from hypnic.data.columns.coding import filled, from_units
from hypnic.spec.transform import Transform

Array = NDArray[Any]

EXPECTED_DECIMALS = 6  # about all that float32's probabilities have


class LabelledRows(NamedTuple):
    rows: Array
    labels: Array


def reconstructed(transform: Transform, given: Cells, unknown: NDArray[np.bool_], units: Array) -> Array:
    """Return the rows that the units stand for, but with the cells that the model does not know as they were given."""
    rows = from_units(transform, units)
    if not unknown.any():
        return rows
    return np.where(unknown, filled(transform, given, units), rows)


def imputed(transform: Transform, given: Cells, expected: bool, units: Array) -> Array:
    """Return the given rows with their gaps filled. A column that lists numbers gets the likeliest, or their mean."""
    rows = filled(transform, given, units)
    is_missing = np.isnan(given.values)
    for spec, columns, place in transform.placements():
        if spec.is_text or not spec.categories:
            continue
        values = np.array(spec.categories)
        chances = units[:, place].reshape(len(units), spec.count, -1)  # [rows, columns, values]
        if spec.group_size is None:
            chances = np.concatenate([1 - chances, chances], 2)
        chances = chances[:, :, : len(values)] + np.float32(1e-30)  # without the blank, which may have taken it all
        cells = (chances @ values / chances.sum(2)).round(EXPECTED_DECIMALS) if expected else values[chances.argmax(2)]
        np.copyto(rows[:, columns], cells, where=is_missing[:, columns])
    return rows


def with_labels(transform: Transform, decode: Callable[[Array], Array], positions: Array, units: Array) -> LabelledRows:
    """Return samples whose labels were known before they were drawn."""
    return LabelledRows(decode(units), np.array(transform.classes, object)[positions])


def with_drawn_labels(transform: Transform, decode: Callable[[Array], Array], results: Array) -> LabelledRows:
    """Return samples from results whose last column is the label's position."""
    return with_labels(transform, decode, results[:, -1].astype(np.intp), results[:, :-1])
