"""Fitting a transform to training data, and holding other data against it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.table import Label, Table
from hypnic.errors import InvalidData, Mismatch
from hypnic.schemas.datasets import Profile
from hypnic.schemas.transform import Transform

KNOWN_RANGES = {(0, 1), (-1, 1), (0, 255)}  # whose ends are limits, not just the extremes that happened to occur
ROUNDING = 1e-6


def profile(table: Table) -> Profile:
    return Profile(
        rows=len(table.values),
        columns=table.values.shape[1],
        row_shape=list(table.row_shape),
        column_names=list(table.column_names) if table.column_names else None,
        classes=list(table.classes),
        minimum=float(table.values.min()),
        maximum=float(table.values.max()),
        whole_numbers=_are_whole(table.values),
    )


def fit(data: Profile) -> Transform:
    """All columns share one scale, so a pixel that is always dark in the training rows may still light up later."""
    low, high = min(data.minimum, 0), data.maximum
    if low == 0 and high <= 1:
        high = 1
    elif low == 0 and 128 <= high <= 255:
        high = 255
    elif high <= 0:
        high = 0
    if high - low > float(np.finfo(np.float32).max) / 3:
        raise InvalidData(f"The values run from {low:g} to {high:g}, too wide a range for float32. Scale them down.")
    return Transform(**data.model_dump(), low=low, high=high)


def check_dataset(transform: Transform, data: Profile) -> None:
    """Raise unless a model with this transform can learn from the data set."""
    _check_width(transform, data.columns, "The data set")
    column_order(transform, data)
    _check_scale(transform, data.minimum, data.maximum, seems_unscaled=0 < data.maximum <= 1)
    if transform.classes and not data.classes:
        raise Mismatch("The model has labels, and the data set has none. Upload it with `labels` or `label_column`.")
    label_positions(transform, data)


def column_order(transform: Transform, data: Profile) -> list[int] | None:
    """Where each of the model's columns is in the data set; None if they are in place."""
    wanted, given = transform.column_names, data.column_names
    if not wanted or not given or wanted == given:
        return None
    positions = {name: position for position, name in enumerate(given)}
    for name in wanted:
        if name not in positions:
            raise Mismatch(f"The model has a column {name!r}, and the data set does not.")
    return [positions[name] for name in wanted]


def label_positions(transform: Transform, data: Profile) -> list[int]:
    """The model's position for each of the data set's classes; none if the model has no labels."""
    return [label_position(transform, label) for label in data.classes] if transform.classes else []


def label_position(transform: Transform, label: Label) -> int:
    if not transform.classes:
        raise Mismatch("The model was trained without labels.")
    if label in transform.classes:
        return transform.classes.index(label)
    spellings = [str(known) for known in transform.classes]
    if str(label) in spellings:
        return spellings.index(str(label))
    known = ", ".join(map(repr, transform.classes[:20])) + (", ..." if len(spellings) > 20 else "")
    raise Mismatch(f"The model does not know the label {label!r:.100}. Its labels are {known}.")


def check_rows(transform: Transform, rows: Any) -> NDArray[np.float64]:
    """A request's rows as an array [rows, columns], if they fit the model."""
    for number, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray):
            raise InvalidData(f"rows[{number}] is not a list. Send a list of rows, even for one row.")
        _check_width(transform, len(row), f"rows[{number}]")
    try:
        values = np.asarray(rows, np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise InvalidData(f"Every cell must be a number: {str(error).split('. ')[0]:.200}.") from None
    if values.ndim != 2:
        raise InvalidData("Send one or more rows, each a flat list of numbers.")
    if not (finite := np.isfinite(values)).all():
        row, column = np.unravel_index(finite.argmin(), finite.shape)
        raise InvalidData(f"rows[{row}][{column}] is NaN, null or infinite. Every cell must be a finite number.")
    # Unlike a whole data set, a few rows may well be nearly blank.
    fractions = transform.whole_numbers and 0.5 < values.max() <= 1 and not _are_whole(values)
    _check_scale(transform, values.min(), values.max(), seems_unscaled=fractions)
    return values


def _check_width(transform: Transform, columns: int, subject: str) -> None:
    if columns != transform.columns:
        raise Mismatch(f"{subject} has {columns} columns, and the model takes {transform.columns}.")


def _check_scale(transform: Transform, minimum: float, maximum: float, *, seems_unscaled: bool) -> None:
    low, high = transform.low, transform.high
    # New data may well pass the extremes of the old; such values count as the extreme.
    margin = (high - low) * (ROUNDING if (low, high) in KNOWN_RANGES else 1)
    floor, ceiling = low - (margin if low else ROUNDING), high + (margin if high else ROUNDING)
    trained = f"the model was trained on values from {low:g} to {high:g}. Send data in the training data's units."
    if minimum < floor or maximum > ceiling:
        raise Mismatch(f"The value {minimum if minimum < floor else maximum:g} is out of range: {trained}")
    if seems_unscaled and high >= 16:
        raise Mismatch(f"The values are all fractions of 1, but {trained}")


def _are_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or bool((values == np.rint(values)).all())
