"""An uploaded file as a Table, in memory that does not grow with its rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO

import numpy as np

from hypnic.data.columns.kinds import KINDS
from hypnic.data.limits import check_cells
from hypnic.data.readers.formats.detect import open_source
from hypnic.data.readers.parsing import labels as beside
from hypnic.data.readers.parsing.labels import Labels
from hypnic.data.readers.parsing.parser import Gatherer
from hypnic.data.readers.selection import roles
from hypnic.data.readers.selection.contents import FEW, nothing_to_learn, settle
from hypnic.data.readers.source import Source, Wishes
from hypnic.data.readers.spool import Spool, compact
from hypnic.data.spelling import shown
from hypnic.data.table import Table, blocks
from hypnic.errors import InvalidData, OverLimit
from hypnic.schemas.datasets import ReadingOptions


def read_table(
    file: IO[bytes],
    options: ReadingOptions | None = None,
    *,
    labels: IO[bytes] | None = None,
    weights: IO[bytes] | None = None,
    max_bytes: int,
) -> Table:
    """Read any format, gzipped or not, or raise InvalidData or OverLimit. The files stay open."""
    options = options or ReadingOptions()
    missing = [word.strip() for entry in options.missing for word in entry.split(",")]
    options = options.model_copy(update={"missing": missing})
    source = open_source(file, Wishes(options, max_bytes))
    _check_one_origin("labels", labels, options.label_column, source.labels)
    _check_one_origin("weights", weights, options.weight_column, source.weights)
    table, unbroken = _gathered(source, options, bool(labels or source.labels), max_bytes)
    rows, wishes = table.values.shape[0], Wishes(ReadingOptions(encoding=options.encoding), max_bytes, one_column=True)
    with _blaming("labels"):
        if found := open_source(labels, wishes) if labels else source.labels:
            codes, classes = beside.read_labels(found, options.missing, rows if unbroken else None)
            table = replace(table, labels=codes, classes=classes)
    with _blaming("weights"):
        if found := open_source(weights, wishes) if weights else source.weights:
            table = replace(table, weights=beside.read_weights(found))
    for name, array in ("label", table.labels), ("weight", table.weights):
        if array is not None and array.shape[0] != rows:
            raise InvalidData(f"There are {rows:,} rows but {array.shape[0]:,} {name}s. Give one {name} for each row.")
    return replace(table, reading=source.reading, missing_as=tuple(missing))


def _check_one_origin(name: str, *origins: object) -> None:
    places = (f"a `{name}` file", f"`{name[:-1]}_column`", "an array in the file")
    if len(given := [place for place, origin in zip(places, origins, strict=True) if origin]) > 1:
        raise InvalidData(f"Both {given[0]} and {given[1]} give {name}. Give only one of them.")


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (InvalidData, OverLimit) as error:
        raise type(error)(f"The {name} cannot be used. {error}") from None


def _gathered(source: Source, options: ReadingOptions, has_labels: bool, max_cells: int) -> tuple[Table, bool]:
    """With the labels and weights that are among its columns; and whether no blank line lay between its rows."""
    assigned = roles.assign(source, options, has_labels=has_labels)
    data, label, weight = assigned.data, assigned.label, assigned.weight
    if not data:
        raise nothing_to_learn(source, assigned.left_out)
    # Read as text, 007 keeps its spelling, and a word among numbers is one more category.
    usual = dict.fromkeys(source.padded, "categorical") | assigned.kinds
    as_text = [
        column for column in data if column in usual and KINDS[usual[column]].keeps_spelling and not source.typed
    ]
    gatherer = Gatherer(source, options.missing, as_text if label is None else [*as_text, label])
    values, codes, weights, filled = Spool(), Spool(), Spool(), np.zeros(len(data), np.bool_)
    first_line = 0
    for cells, apart, lines in gatherer.blocks(data, [each for each in (label, weight) if each is not None]):
        check_cells((values.shape[0] + len(cells)) * len(data), max_cells)
        first_line = first_line or lines[0]
        values.append(cells := compact(cells))
        filled |= cells.dtype == np.uint8 or ~np.isnan(cells).all(0)
        if label is not None:
            if gatherer.words[label].too_many and not options.label_column:
                raise _not_labels(source, label)
            codes.append(beside.checked_codes(apart[0], gatherer.words[label], source, label, lines))
        if weight is not None:
            weights.append(beside.checked_weights(apart[-1], weight in gatherer.words, source, weight, lines))
    if not values.shape[0]:
        raise InvalidData("The file has no rows. Send at least one.")
    table = settle(values, filled, gatherer.words, source, assigned)
    if weight is not None:
        table, source.reading.weight_column = replace(table, weights=weights), source.key(weight)
    if label is not None:
        found = beside.sorted_labels(blocks(codes), gatherer.words[label].values, from_text=not source.typed)
        if not options.label_column and _are_measurements(found):
            raise _not_labels(source, label)
        table, source.reading.label_column = (
            replace(table, labels=found.codes, classes=found.classes),
            source.key(label),
        )
    return table, lines[-1] - first_line + 1 == values.shape[0]


def _are_measurements(found: Labels) -> bool:
    numbers = not isinstance(found.classes[0], str)
    return numbers and len(found.classes) > max(FEW, found.codes.shape[0] / 5)


def _not_labels(source: Source, column: int) -> InvalidData:
    return InvalidData(
        f"The column {shown(source.key(column))} is named as labels are, but has too many different values. "
        "Name it in `kinds` to learn it as data, in `drop`, or as `label_column`."
    )
