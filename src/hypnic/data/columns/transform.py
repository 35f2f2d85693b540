"""Profiling a table, fitting a transform to the profile, and matching other data sets to a transform."""

import numpy as np

from hypnic.data.columns import scales
from hypnic.data.columns.kinds import KINDS
from hypnic.data.columns.recognition import choose_kinds
from hypnic.data.profiling import statistics
from hypnic.data.profiling.survey import Survey
from hypnic.data.spelling import find, listed
from hypnic.data.table import Label, Table
from hypnic.errors import InvalidData, Mismatch
from hypnic.spec.column_base import POOLED
from hypnic.spec.columns import AnyColumnSpec, Binary
from hypnic.spec.layout import Profile
from hypnic.spec.transform import Transform

MAX_NAMED_COLUMNS = 5  # in a note


def profile(table: Table) -> Profile:
    """Measure a table and choose the kind of each of its columns."""
    survey = Survey(table)
    summary = survey.summary
    if np.isnan(summary.minimum).all():
        raise InvalidData("Every cell is missing. Send at least one value.")
    specs = choose_kinds(survey)
    two_valued = all(spec.unit_kind == "bernoulli" and not spec.is_probability for spec in specs)
    return Profile(
        rows=table.values.shape[0],
        columns=table.values.shape[1],
        row_shape=list(table.row_shape),
        column_names=list(table.column_names) if table.column_names else None,
        kinds=specs,
        other_columns=list(table.other_columns),
        missing_as=list(table.missing_as),
        classes=list(table.classes),
        minimum=float(np.nanmin(summary.minimum)),
        maximum=float(np.nanmax(summary.maximum)),
        whole_numbers=bool(summary.whole.all()),
        missing=int(summary.missing.sum()),
        density=statistics.density(table.values, summary) if two_valued else None,
        weighted=table.weights is not None,
        min_category_rows=table.min_category_rows,
    )


def pooling_notes(data: Profile) -> list[str]:
    """Return what tells a data set's owner which of its values a new model will not keep."""
    pooled = []
    for column, spec in enumerate(data.each_kind()):
        rare = [value for value in spec.rare_values if value != POOLED]
        if rare:
            pooled.append(f"{listed(rare, 3)} in {data.name_of(column)}")
    if not pooled:
        return []
    named = pooled[:MAX_NAMED_COLUMNS]
    if len(pooled) > len(named):
        named.append(f"and some in {len(pooled) - len(named):,} more of the columns")
    return [
        f"Models pool the values that under {data.min_category_rows} rows hold as {POOLED!r}: {'; '.join(named)}. "
        "If they are no secret, upload the file with a lower `min_category_rows`."
    ]


def fit(data: Profile) -> Transform:
    """Return the transform of a new model that is to learn this data set."""
    return Transform.model_validate(dict(data) | {"kinds": [spec.for_model() for spec in data.kinds]})


def bare(columns: int, classes: int) -> Transform:
    """Return the transform of a model file with no metadata: binary columns, and labels that count from 0."""
    return Transform(
        columns=columns,
        row_shape=[columns],
        column_names=None,
        kinds=[Binary(count=columns)],
        classes=list(range(classes)),
        whole_numbers=False,
    )


def check_dataset(transform: Transform, data: Profile) -> None:
    """Raise Mismatch if the profile shows that a model with this transform cannot learn from the data set."""
    order = column_order(transform, data) or range(data.columns)
    data_specs = data.each_kind()
    for spec, span in transform.column_spans():
        # One column stands for all those that share a spec on both sides.
        representatives = {id(data_specs[order[column]]): column for column in range(span.start, span.stop)}
        for column in representatives.values():
            found = data_specs[order[column]]
            # A spec of many columns does not say which of them holds what. The job will look at the cells.
            if found.count == 1 or len(transform.kinds) == 1:
                _check_column(transform, column, spec, found, data)
    scales.check_dataset(transform, data)
    if transform.classes and not data.classes:
        raise Mismatch("The model has labels, and the data set has none. Upload it with `labels` or `label_column`.")
    label_positions(transform, data)


def _check_column(transform: Transform, column: int, spec: AnyColumnSpec, found: AnyColumnSpec, data: Profile) -> None:
    if found.is_text and not found.words and spec.words:
        raise Mismatch(
            f"The model has categories in {transform.name_of(column)}. Upload it as categorical, in `kinds`."
        )
    if found.is_text and not spec.is_text:
        raise Mismatch(f"The data set has text in {transform.name_of(column)}, where the model takes numbers.")
    if found.may_list_unseen and not transform.scale:
        return  # the job will look at the cells, as it does not for data on one scale
    KINDS[spec.kind].check_dataset(transform, column, spec, found, data)


def column_order(transform: Transform, data: Profile) -> list[int] | None:
    """Return where each of the model's columns is in the data set, or None if they are all in place."""
    model_names = transform.column_names
    data_names = data.column_names
    if not model_names or not data_names or model_names == data_names:
        if data.columns != transform.columns:
            raise Mismatch(f"The data set has {data.columns} columns, and the model takes {transform.columns}.")
        return None
    positions = {name: position for position, name in enumerate(data_names)}
    for name in model_names:
        if name not in positions:
            advice = " It was left out: upload the file with it in `columns`." if name in data.other_columns else ""
            raise Mismatch(f"The model has a column {name!r}, and the data set does not.{advice}")
    return [positions[name] for name in model_names]


def label_positions(transform: Transform, data: Profile) -> list[int]:
    """Return the model's position for each of the data set's classes, or none if the model has no labels."""
    if not transform.classes:
        return []
    return [label_position(transform, label) for label in data.classes]


def label_position(transform: Transform, label: Label) -> int:
    """Return the position of a label among the model's classes."""
    if not transform.classes:
        raise Mismatch("The model was trained without labels.")
    position = find(label, transform.classes)
    if position is None:
        known = listed(transform.classes, 20)
        raise Mismatch(f"The model does not know the label {label!r:.100}. Its labels are {known}.")
    return position
