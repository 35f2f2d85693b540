"""What each column of a file is for, as far as the options and the names tell."""

import re
from collections import Counter
from typing import NamedTuple

from hypnic.data.columns.kinds import KINDS
from hypnic.data.readers.selection.ids import find_ids
from hypnic.data.readers.source import Source
from hypnic.data.spelling import LABEL_NAMES, listed, shown
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import ReadingOptions


class Roles(NamedTuple):
    data: list[int]
    label: int | None
    weight: int | None
    left_out: dict[int, str]  # with the reason
    kinds: dict[int, str]
    asked_for: set[int]  # the user named these to be learned, so nothing leaves them out


def assign(source: Source, options: ReadingOptions, *, has_labels: bool) -> Roles:
    columns = _Columns(source)
    label, weight = (
        columns.one(getattr(options, option), option) if getattr(options, option) else None
        for option in ("label_column", "weight_column")
    )
    if label is not None and label == weight:
        raise InvalidData("label_column and weight_column are the same column. Give each its own.")
    if (label, weight) != (None, None) and (len(source.row_shape) > 1 or source.alphabet):
        raise InvalidData("Images and sequences have no column of labels or weights. Send those as their own file.")
    chosen, dropped = columns.several(options.columns, "columns"), columns.several(options.drop, "drop")
    kinds, for_all = columns.kinds(options.kinds)
    asked_for = chosen | set(kinds)
    left_out, ids = dict(source.unusable), find_ids(source)
    for column in range(source.width):
        name = source.names[column] if source.names else None
        if column in (label, weight):
            continue
        if column in dropped or (chosen and column not in chosen):
            left_out[column] = "It is in `drop`." if column in dropped else "It is not in `columns`."
        elif name is None or column in asked_for:
            continue
        elif name.lower() in LABEL_NAMES and label is None and not has_labels:
            label = column
        elif name.lower() in LABEL_NAMES:
            left_out[column] = "It is named as labels are, and the labels come from elsewhere."
        elif column in ids:
            left_out[column] = ids[column]
    for column in source.unusable.keys() & {label, weight, *asked_for}:
        raise InvalidData(f"The column {shown(source.key(column))} cannot be used. {source.unusable[column]}")
    left_out = {column: reason for column, reason in left_out.items() if column not in (label, weight)}
    data = [column for column in range(source.width) if column not in left_out and column not in (label, weight)]
    kinds = (dict.fromkeys(data, for_all) if for_all else {}) | kinds
    return Roles(data, label, weight, left_out, kinds, asked_for)


class _Columns:
    """Finds the columns that an option names."""

    def __init__(self, source: Source) -> None:
        self._source, self._named = source, 0
        self._positions = {name: column for column, name in enumerate(source.names or ()) if name}
        folded = Counter(map(str.casefold, self._positions))
        self._folded = {name.casefold(): at for name, at in self._positions.items() if folded[name.casefold()] == 1}

    def one(self, text: str, option: str) -> int:
        """A name wins over a position, and its letter case counts only where that tells two apart."""
        if text in self._positions:
            return self._positions[text]
        width, text = self._source.width, text.strip()
        if text.casefold() in self._folded:
            return self._folded[text.casefold()]
        if re.fullmatch(r"-?[0-9]{1,18}", text):
            if not -width <= int(text) < width:
                raise InvalidData(f"There is no column {text}. Give {option} a position from 0 to {width - 1}.")
            return int(text) % width
        if self._source.names:
            raise InvalidData(f"No column is named {shown(text)}. Give {option} one of {listed(self._source.names)}.")
        raise InvalidData(
            f"The file has no header, so no column is named {shown(text)}. "
            f"Give {option} a position: 0 is the first column and -1 the last."
        )

    def several(self, entries: list[str], option: str) -> set[int]:
        found: set[int] = set()
        for entry in entries:
            for part in [entry] if entry in self._positions else filter(None, entry.split(",")):
                ends = [self.one(end, option) for end in ([part] if part in self._positions else part.split("..", 1))]
                found.update(range(min(ends), max(ends) + 1))
                self._named += max(ends) + 1 - min(ends)
                if self._named > 10 * self._source.width + 100:
                    raise InvalidData("The options name the same columns over and over. Name each once.")
        return found

    def kinds(self, entries: list[str]) -> tuple[dict[int, str], str | None]:
        """Those of the columns that are named, and that of all the others."""
        found, for_all = dict[int, str](), None
        for entry in entries:
            for part in [entry] if entry.rpartition(":")[0] in self._positions else filter(None, entry.split(",")):
                names, _, word = part.rpartition(":")
                if (kind := word.strip().lower()) not in KINDS:
                    raise InvalidData(
                        f"{shown(word)} is not a kind. Give kinds as column:kind, with {listed(list(KINDS))}."
                    )
                found |= dict.fromkeys(self.several([names], "kinds"), kind)
                for_all = for_all if names else kind
        return found, for_all
