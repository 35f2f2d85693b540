"""What each column of a file is for, as far as the options and the names tell."""

import re
from collections import Counter
from typing import NamedTuple

from hypnic.data.columns.kinds import KINDS
from hypnic.data.readers.selection.ids import find_ids, find_indexes
from hypnic.data.readers.source import Source
from hypnic.data.spelling import LABEL_NAMES, composed, listed, shown
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import ReadingOptions


class Roles(NamedTuple):
    """Every column is given by its position in the file."""

    data: list[int]
    label: int | None
    weight: int | None
    left_out: dict[int, str]  # with the reason
    ids: set[int]  # those of `left_out` that are there only because they are named as ids
    kinds: dict[int, str]  # those that the user chose
    asked_for: set[int]  # the user named these to be learned, so no rule leaves them out


def assign_roles(source: Source, options: ReadingOptions, *, has_labels: bool) -> Roles:
    """Give each column its role. `has_labels` says that the labels come from another file or array."""
    finder = _ColumnFinder(source)
    label = finder.find_one(options.label_column, "label_column") if options.label_column else None
    weight = finder.find_one(options.weight_column, "weight_column") if options.weight_column else None
    if label is not None and label == weight:
        raise InvalidData("label_column and weight_column are the same column. Give each its own.")
    if (label, weight) != (None, None) and (len(source.row_shape) > 1 or source.alphabet):
        raise InvalidData("Images and sequences have no column of labels or weights. Send those as their own file.")
    chosen = finder.find_all(options.columns, "columns")
    dropped = finder.find_all(options.drop, "drop")
    kinds, default_kind = finder.find_kinds(options.kinds)
    asked_for = chosen | set(kinds)

    indexes = find_indexes(source)
    named_as_ids = find_ids(source)
    ids = set()
    left_out = dict(source.unusable)
    for column in range(source.width):
        if column in (label, weight):
            continue
        if column in dropped:
            left_out[column] = "It is in `drop`."
        elif chosen and column not in chosen:
            left_out[column] = "It is not in `columns`."
        elif not source.names or column in asked_for:
            continue
        elif source.names[column].lower() in LABEL_NAMES:
            if label is None and not has_labels:
                label = column
            else:
                left_out[column] = "It is named as labels are, and the labels come from elsewhere."
        elif column in indexes:
            left_out[column] = "It is an index."
        elif column in named_as_ids:
            left_out[column] = "It is named as an id."
            ids.add(column)

    for column, reason in source.unusable.items():
        if column in (label, weight) or column in asked_for:
            raise InvalidData(f"The column {shown(source.key(column))} cannot be used. {reason}")
    data = [column for column in range(source.width) if column not in left_out and column not in (label, weight)]
    if default_kind:
        kinds = dict.fromkeys(data, default_kind) | kinds
    return Roles(data, label, weight, left_out, ids, kinds, asked_for)


def columns_besides_index(source: Source) -> list[int]:
    """Return the columns that hold the values of a file of labels or weights."""
    others = {*source.unusable, *source.index}
    columns = [column for column in range(source.width) if column not in others]
    if source.alphabet or not columns:
        raise InvalidData("It has no column of numbers or text.")
    return columns


class _ColumnFinder:
    """Finds the columns that an option names. A whole name wins over any syntax that it contains, such as a comma."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._mentions = 0
        self._by_name = {name: column for column, name in enumerate(source.names or ()) if name}
        # Letter case counts only where it tells two names apart.
        counts = Counter(map(str.casefold, self._by_name))
        self._by_folded_name = {
            name.casefold(): column for name, column in self._by_name.items() if counts[name.casefold()] == 1
        }

    def find_one(self, text: str, option: str) -> int:
        """Return the column with this name, or else at this position."""
        if text in self._by_name:
            return self._by_name[text]
        text = composed(text.strip())
        if text.casefold() in self._by_folded_name:
            return self._by_folded_name[text.casefold()]
        if re.fullmatch(r"-?[0-9]{1,18}", text):
            width = self._source.width
            if not -width <= int(text) < width:
                raise InvalidData(f"There is no column {text}. Give {option} a position from 0 to {width - 1}.")
            return int(text) % width
        if self._source.names:
            raise InvalidData(f"No column is named {shown(text)}. Give {option} one of {listed(self._source.names)}.")
        raise InvalidData(
            f"The file has no header, so no column is named {shown(text)}. "
            f"Give {option} a position: 0 is the first column and -1 the last."
        )

    def find_all(self, entries: list[str], option: str) -> set[int]:
        """Return the columns in entries such as `age,height` and `2..806`."""
        columns: set[int] = set()
        for entry in entries:
            parts = [entry] if entry in self._by_name else filter(None, entry.split(","))
            for part in parts:
                columns.update(self._find_range(part, option))
        return columns

    def find_kinds(self, entries: list[str]) -> tuple[dict[int, str], str | None]:
        """Return the kinds in entries such as `age:gaussian`, and any kind that stands alone, for all others."""
        kinds: dict[int, str] = {}
        default = None
        for entry in entries:
            parts = [entry] if entry.rpartition(":")[0] in self._by_name else filter(None, entry.split(","))
            for part in parts:
                names, _, word = part.rpartition(":")
                kind = word.strip().lower()
                if kind not in KINDS:
                    raise InvalidData(
                        f"{shown(word)} is not a kind. Give kinds as column:kind, with {listed(list(KINDS))}."
                    )
                if names:
                    kinds |= dict.fromkeys(self.find_all([names], "kinds"), kind)
                else:
                    default = kind
        return kinds, default

    def _find_range(self, text: str, option: str) -> range:
        ends = [text] if text in self._by_name else text.split("..", 1)
        positions = [self.find_one(end, option) for end in ends]
        columns = range(min(positions), max(positions) + 1)
        self._mentions += len(columns)
        if self._mentions > 10 * self._source.width + 100:  # a short option could otherwise ask for endless work
            raise InvalidData("The options name the same columns over and over. Name each once.")
        return columns
