"""Reading an uploaded file as a Table, in memory that does not grow with its rows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.kinds import KINDS
from hypnic.data.limits import MAX_COLUMNS, check_cells, check_columns
from hypnic.data.readers.formats.detect import open_source
from hypnic.data.readers.parsing import categories
from hypnic.data.readers.parsing.labels import Labels, check_label_codes, has_too_many_classes, read_labels, sort_labels
from hypnic.data.readers.parsing.parser import CellParser
from hypnic.data.readers.parsing.quantities import Quantities
from hypnic.data.readers.parsing.vocabulary import Vocabulary
from hypnic.data.readers.parsing.weights import check_weights, read_weights
from hypnic.data.readers.selection import contents
from hypnic.data.readers.selection.roles import Roles, assign_roles
from hypnic.data.readers.source import ReadOptions, Source
from hypnic.data.readers.spool import Spool, compact
from hypnic.data.spelling import listed, name_in_model, shown
from hypnic.data.table import Table, blocks
from hypnic.errors import InvalidData, OverLimit
from hypnic.schemas.datasets import LeftOut, ReadingOptions

MAX_REASONS = 100
MAX_NOTES = 10


def read_table(
    file: IO[bytes],
    options: ReadingOptions | None = None,
    *,
    labels: IO[bytes] | None = None,
    weights: IO[bytes] | None = None,
    max_bytes: int,
) -> Table:
    """Read any format, gzipped or not, or raise InvalidData or OverLimit. The files stay open."""
    given = dict(options or ReadingOptions())
    for option in "missing", "not_missing":
        given[option] = [word.strip() for entry in given[option] for word in entry.split(",")]
    options = ReadOptions.model_construct(**given, max_bytes=max_bytes)

    source = open_source(file, options)
    _check_one_origin("label", labels, options.label_column, source.labels)
    _check_one_origin("weight", weights, options.weight_column, source.weights)
    roles = assign_roles(source, options, has_labels=bool(labels or source.labels))
    if not roles.data:
        raise _nothing_to_learn(source, roles.left_out)

    parsed = _parse(source, roles, options)
    table = _build_table(source, roles, parsed, options.min_category_rows)
    if roles.weight is not None:
        source.reading.weight_column = source.key(roles.weight)
        table = replace(table, weights=parsed.weights)
    if roles.label is not None and (parsed.vocabularies[roles.label] or options.label_column):  # it may be empty
        source.reading.label_column = source.key(roles.label)
        codes, classes = _column_labels(source, roles.label, parsed, options)
        table = replace(table, labels=codes, classes=classes)

    rows = table.values.shape[0]
    one_column = ReadOptions(encoding=options.encoding, max_bytes=max_bytes, one_column=True)
    with _errors_about("labels"):
        label_source = open_source(labels, one_column) if labels else source.labels
        if label_source:
            codes, classes = read_labels(label_source, options, None if parsed.skipped_lines else rows)
            table = replace(table, labels=codes, classes=classes)
    with _errors_about("weights"):
        weight_source = open_source(weights, one_column) if weights else source.weights
        if weight_source:
            table = replace(table, weights=read_weights(weight_source))
    for noun, array in ("label", table.labels), ("weight", table.weights):
        if array is not None and array.shape[0] != rows:
            raise InvalidData(f"There are {rows:,} rows but {array.shape[0]:,} {noun}s. Give one {noun} for each row.")
    _note_unlabelled_rows(source, table)
    del source.reading.notes[MAX_NOTES:]
    return replace(table, reading=source.reading, missing_as=tuple(options.missing))


class _Parsed(NamedTuple):
    """The outcome of the one pass over a file. A word is still coded by the order in which it first came."""

    values: Spool  # [rows, data columns]
    has_values: NDArray[np.bool_]  # [data columns]
    vocabularies: Mapping[int, Vocabulary]  # by the file's column
    quantities: Mapping[int, Quantities]  # too
    label_codes: Spool
    weights: Spool
    skipped_lines: bool  # whether blank lines lay between the rows


def _parse(source: Source, roles: Roles, options: ReadOptions) -> _Parsed:
    parser = CellParser(
        source,
        options.missing,
        _text_columns(source, roles),
        options=options,
        learned=[column for column in roles.data if roles.kinds.get(column) not in ("binary", "categorical")],
    )
    values = Spool()
    label_codes = Spool()
    weights = Spool()
    has_values = np.zeros(len(roles.data), np.bool_)
    first_line = None
    separate = [column for column in (roles.label, roles.weight) if column is not None]
    for block in parser.blocks(roles.data, separate):
        check_cells((values.shape[0] + len(block.values)) * len(roles.data), options.max_bytes)
        first_line = first_line or block.lines[0]
        cells = compact(block.values)
        values.append(cells)
        has_values |= cells.dtype == np.uint8 or ~np.isnan(cells).all(0)  # bytes have no NaN
        if roles.label is not None:
            if has_too_many_classes(parser.vocabularies[roles.label]) and not options.label_column:
                raise _not_labels(source, roles.label)
            label_codes.append(check_label_codes(parser, block, roles.label))
        if roles.weight is not None:
            weights.append(check_weights(parser, block, roles.weight))
    if first_line is None:
        raise InvalidData("The file has no rows. Send at least one.")
    skipped_lines = block.lines[-1] - first_line + 1 != values.shape[0]
    return _Parsed(values, has_values, parser.vocabularies, parser.quantities, label_codes, weights, skipped_lines)


def _text_columns(source: Source, roles: Roles) -> list[int]:
    """Return the columns to read as text, so that 007 keeps its spelling and a word among numbers is a category."""
    columns = []
    if not source.typed:
        for column in roles.data:
            kind = roles.kinds.get(column)
            keeps_spelling = KINDS[kind].keeps_spelling if kind else column in source.padded
            if keeps_spelling:
                columns.append(column)
    if roles.label is not None:
        columns.append(roles.label)
    return columns


def _build_table(source: Source, roles: Roles, parsed: _Parsed, min_category_rows: int) -> Table:
    """Drop the columns that are not worth learning, and put the categories of the others in order."""
    unlearnable = contents.unlearnable(source, roles, parsed.values, parsed.has_values, parsed.vocabularies)
    if 0 in parsed.quantities and unlearnable.get(0) == contents.NUMBERS_THE_ROWS:  # such as a time for each second
        del unlearnable[0]
    left_out = roles.left_out | unlearnable
    source.reading.left_out = [
        LeftOut(column=source.key(column), reason=left_out[column]) for column in sorted(left_out)[:MAX_REASONS]
    ]
    kept = [index for index, column in enumerate(roles.data) if column not in left_out]
    if not kept:
        raise _nothing_to_learn(source, left_out)
    contents.check_most_are_learned(source, roles, left_out)
    check_columns(len(kept), MAX_COLUMNS)
    columns = [roles.data[index] for index in kept]

    # These are keyed by a column's position in the table, not in the file.
    kinds = {}
    words = {}
    recodings = {}
    quantities = {}
    for position, column in enumerate(columns):
        kind = roles.kinds.get(column)
        if source.alphabet:
            words[position] = source.alphabet
            kind = kind or "categorical"
        elif column in parsed.vocabularies:
            vocabulary = parsed.vocabularies[column]
            limit = contents.category_limit(roles, column, vocabulary)
            recodings[position], column_words = categories.sort_words(
                source, column, vocabulary, limit, min_category_rows
            )
            if column_words:
                words[position] = column_words
        elif column in parsed.quantities:
            quantities[position] = parsed.quantities[column]
            kind = _kind_of_quantities(source, column, quantities[position], kind)
        if kind:
            if position in words and not KINDS[kind].takes_text:
                raise InvalidData(f"The column {shown(source.key(column))} holds text, so it cannot be {kind}.")
            kinds[position] = kind

    values = parsed.values
    if recodings or len(kept) < len(roles.data):
        values = Spool.of(categories.recode(values, kept, recodings))
    others = sorted(set(range(source.width)) - set(columns))
    return Table(
        values,
        row_shape=(len(columns),) if others else source.row_shape,
        column_names=source.names and tuple(name_in_model(source.names[column], column) for column in columns),
        words=words,
        kinds=kinds,
        notations={position: each.notation for position, each in quantities.items()},
        remarks={position: each.remarks for position, each in quantities.items() if each.remarks},
        other_columns=tuple(map(source.key, others)),
        min_category_rows=min_category_rows,
    )


def _kind_of_quantities(source: Source, column: int, quantities: Quantities, chosen: str | None) -> str | None:
    """Return the kind that keeps a column's notation. Another that the user chose may learn its bare numbers."""
    name = shown(source.key(column))
    if quantities.remarks:
        source.reading.notes.append(f"In column {name}, these are values of their own: {listed(quantities.remarks)}.")
    kind = quantities.kind
    if chosen in (None, "ordered", kind):
        return kind or chosen
    if kind == "date" or quantities.remarks:
        raise InvalidData(f"The column {name} holds {'dates' if kind == 'date' else 'text'}, so it cannot be {chosen}.")
    return chosen


def _column_labels(source: Source, column: int, parsed: _Parsed, options: ReadOptions) -> Labels:
    values = parsed.vocabularies[column].values
    labels = sort_labels(blocks(parsed.label_codes), values, from_text=not source.typed)
    are_numbers = not isinstance(labels.classes[0], str)
    are_many = len(labels.classes) > max(contents.FEW_VALUES, parsed.values.shape[0] / 5)
    if are_numbers and are_many and not options.label_column:  # a `target` of measurements
        raise _not_labels(source, column)
    return labels


def _note_unlabelled_rows(source: Source, table: Table) -> None:
    count = sum(int((block < 0).sum()) for block in blocks(table.labels)) if table.labels else 0
    if count:
        note = f"{count:,} of the rows have no label. If a class is spelled as a missing cell is, give `not_missing`."
        source.reading.notes.insert(0, note)


def _check_one_origin(noun: str, file: IO[bytes] | None, column: str | None, array: Source | None) -> None:
    origins = {f"a `{noun}s` file": file, f"`{noun}_column`": column, "an array in the file": array}
    given = [description for description, origin in origins.items() if origin]
    if len(given) > 1:
        raise InvalidData(f"Both {given[0]} and {given[1]} give {noun}s. Give only one of them.")


@contextmanager
def _errors_about(name: str) -> Iterator[None]:
    """Say which of the files an error is about."""
    try:
        yield
    except (InvalidData, OverLimit) as error:
        raise type(error)(f"The {name} cannot be used. {error}") from None


def _nothing_to_learn(source: Source, left_out: Mapping[int, str]) -> InvalidData:
    reasons = "".join(f" {shown(source.key(column))}: {reason}" for column, reason in list(left_out.items())[:5])
    return InvalidData(f"The file has no columns to learn, only labels, weights or columns that are left out.{reasons}")


def _not_labels(source: Source, column: int) -> InvalidData:
    return InvalidData(
        f"The column {shown(source.key(column))} is named as labels are, but has too many different values. "
        "Name it in `kinds` to learn it as data, in `drop`, or as `label_column`."
    )
