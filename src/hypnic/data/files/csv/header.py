"""Whether a CSV file has a header, and what each column is. Where that is not plain, the file is refused."""

import re
from collections import Counter
from dataclasses import dataclass

from hypnic.data.files.cells import is_label_name, is_name, is_number, label_position, listed, no_header, shown
from hypnic.data.files.csv.lines import Line
from hypnic.errors import InvalidData

_INDEX = re.compile(r"(Unnamed: 0(\.\d+)?)?")  # pandas' index as it is saved, and as it is saved a second time
_LONG_COUNT = 10  # from this width on, data does not count 0, 1, 2, ... by chance


@dataclass(frozen=True)
class Layout:
    first: Line
    width: int
    names: tuple[str, ...] | None = None  # of every column, if the first line is a header
    label: int | None = None

    @property
    def index(self) -> list[int]:
        names = enumerate(self.names or ())
        return [column for column, name in names if _INDEX.fullmatch(name) and column != self.label]

    @property
    def data(self) -> list[int]:
        return sorted(set(range(self.width)) - {self.label, *self.index})

    @property
    def data_names(self) -> tuple[str, ...] | None:
        return self.names and tuple(self.names[column] for column in self.data)


def find_layout(first: Line, second: list[str], label_column: str | None) -> Layout:
    """Judge the first line, with the cells of the second as evidence."""
    cells = first.cells()
    names = (cells[0].removeprefix("# "), *cells[1:])  # np.savetxt's mark
    named = label_column is not None and is_name(label_column) and label_column in names
    position = None if label_column is None else label_position(label_column, len(names))
    if not (named or _is_header(first, second, position)):
        if label_column is not None and position is None:
            raise no_header(label_column)
        if position is not None and len(cells) == 2:
            first.refuse_other_separators(cells[position])  # cat;1,5
        return Layout(first, len(cells), label=position)
    _check_names(first, names)
    if label_column in names:
        position = names.index(label_column)
    elif label_column is not None and position is None:
        raise InvalidData(
            f"No column is named {shown(label_column)} on line {first.number}. "
            f"Give label_column one of {listed(names)}, or remove the line if it is a title."
        )
    return Layout(first, len(names), names, position)


def ambiguous(first: Line) -> InvalidData:
    return InvalidData(
        f"Line {first.number}, {shown(first.text)}, could be a header or a row of data. If it is a header, remove it "
        "(header=False in pandas); if it is data, put a line of column names above it."
    )


def _is_header(first: Line, second: list[str], label: int | None) -> bool:
    cells = first.cells()
    indexed = not cells[0]
    # A label may be text in a row of data, so it is no evidence.
    others = [cell for column, cell in enumerate(cells) if column != label and (column or not indexed)]
    if any(map(is_label_name, others)) or (any(map(is_name, others)) and not any(map(is_number, others))):
        return True
    for run in (cells[indexed:], others):  # pandas numbers unnamed columns from 0, and people from 1
        if len(run) >= _LONG_COUNT and run[0] in ("0", "1") and _counts(run) and not _counts(second[indexed:]):
            return True
        if len(run) >= 3 and run[0] == "0" and _counts(run):
            if indexed:
                return True
            raise ambiguous(first)
    return False


def _counts(cells: list[str]) -> bool:
    """Whether these are whole numbers, each one more than the last."""
    if not cells or not re.fullmatch(r"[0-9]{1,18}", cells[0]):
        return False
    return all(cell == str(number) for number, cell in enumerate(cells, int(cells[0])))


def _check_names(line: Line, names: tuple[str, ...]) -> None:
    if "" in names[1:]:
        column = names.index("", 1) + 1
        raise InvalidData(
            f"Line {line.number}, column {column} has no name. Name or remove the column, or remove the line if it "
            "is a title."
        )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InvalidData(
            f"The header on line {line.number} has duplicate names: {listed(repeated)}. Give each column its own."
        )
