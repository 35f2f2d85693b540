"""Fitting a transform to training data, and holding other data sets against it."""

import numpy as np

from hypnic.data.columns import scales
from hypnic.data.columns.cells import is_text, spans, unknown_value
from hypnic.data.profiling import kinds
from hypnic.data.profiling.statistics import Extent, rarer_share
from hypnic.data.spelling import find, listed
from hypnic.data.table import Label, Table
from hypnic.errors import InvalidData, Mismatch
from hypnic.spec.columns import AnyColumnSpec, Binary, Categorical, Gaussian, Intensity
from hypnic.spec.layout import Profile
from hypnic.spec.transform import Transform


def profile(table: Table) -> Profile:
    extent = Extent.of(table.values)
    if np.isnan(extent.minimum).all():
        raise InvalidData("Every cell is missing. Send at least one value.")
    runs = kinds.choose(table, extent)
    return Profile(
        rows=table.values.shape[0],
        columns=table.values.shape[1],
        row_shape=list(table.row_shape),
        column_names=list(table.column_names) if table.column_names else None,
        kinds=runs,
        other_columns=list(table.other_columns),
        missing_as=list(table.missing_as),
        classes=list(table.classes),
        minimum=float(np.nanmin(extent.minimum)),
        maximum=float(np.nanmax(extent.maximum)),
        whole_numbers=bool(extent.whole.all()),
        missing=int(extent.missing.sum()),
        density=rarer_share(table.values, extent) if all(isinstance(run, Binary) for run in runs) else None,
        weighted=table.weights is not None,
    )


def fit(data: Profile) -> Transform:
    return Transform.model_validate(dict(data))


def bare(columns: int, classes: int) -> Transform:
    """For a model file with no metadata: binary columns, and labels that count from 0."""
    return Transform(
        columns=columns,
        row_shape=[columns],
        column_names=None,
        kinds=[Binary(count=columns)],
        classes=list(range(classes)),
        whole_numbers=False,
    )


def check_dataset(transform: Transform, data: Profile) -> None:
    """Raise if the profile shows that a model with this transform cannot learn from the data set."""
    order, given = column_order(transform, data) or range(data.columns), data.each_kind()
    for span, wanted in spans(transform):
        entries = {id(given[order[column]]): column for column in range(span.start, span.stop)}
        for column in entries.values():
            # An entry for many columns does not say which of them holds what. The job will look at the cells.
            if given[order[column]].count == 1 or len(transform.kinds) == 1:
                _check_column(transform, column, wanted, given[order[column]], data)
    if transform.scale and 0 < data.maximum <= 1:
        scales.refuse_fractions(*transform.scale)
    if transform.scale and (data.minimum, data.maximum, data.whole_numbers) == (0, 1, True):
        scales.refuse_bits(transform, *transform.scale)
    if transform.classes and not data.classes:
        raise Mismatch("The model has labels, and the data set has none. Upload it with `labels` or `label_column`.")
    label_positions(transform, data)


def _check_column(
    transform: Transform, column: int, wanted: AnyColumnSpec, found: AnyColumnSpec, data: Profile
) -> None:
    if is_text(found) and not is_text(wanted):
        raise Mismatch(f"The data set has text in {transform.name_of(column)}, where the model takes numbers.")
    if isinstance(wanted, Gaussian) or (isinstance(found, Binary) and not found.is_text and not transform.scale):
        return  # a column of nothing but 1 is listed with a 0 too
    if not isinstance(wanted, Intensity) and (isinstance(wanted, Categorical) or wanted.is_text):
        for value in found.values if isinstance(found, Binary | Categorical) else ():
            if find(value, wanted.values) is None:
                raise unknown_value(transform, column, value, "The data set")
        return
    if isinstance(found, Categorical):
        low, high = float(found.values[0]), float(found.values[-1])
    else:
        low, high = (found.minimum, found.maximum) if isinstance(found, Gaussian) else (found.low, found.high)
    scales.check_range(transform, column, max(low, data.minimum), min(high, data.maximum), wanted)


def column_order(transform: Transform, data: Profile) -> list[int] | None:
    """Where each of the model's columns is in the data set; None if they are in place."""
    wanted, given = transform.column_names, data.column_names
    if not wanted or not given or wanted == given:
        if data.columns != transform.columns:
            raise Mismatch(f"The data set has {data.columns} columns, and the model takes {transform.columns}.")
        return None
    positions = {name: position for position, name in enumerate(given)}
    for name in wanted:
        if name not in positions:
            why = " It was left out: upload the file with it in `columns`." * (name in data.other_columns)
            raise Mismatch(f"The model has a column {name!r}, and the data set does not.{why}")
    return [positions[name] for name in wanted]


def label_positions(transform: Transform, data: Profile) -> list[int]:
    """The model's position for each of the data set's classes; none if the model has no labels."""
    return [label_position(transform, label) for label in data.classes] if transform.classes else []


def label_position(transform: Transform, label: Label) -> int:
    if not transform.classes:
        raise Mismatch("The model was trained without labels.")
    if (position := find(label, transform.classes)) is None:
        known = listed(transform.classes, 20)
        raise Mismatch(f"The model does not know the label {label!r:.100}. Its labels are {known}.")
    return position
