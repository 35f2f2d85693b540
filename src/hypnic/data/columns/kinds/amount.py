"""Columns of numbers that are written as text: $1,200.50, 7.5%, or plain ones with `unknown` among them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hypnic.data.columns.kinds.base import DecodeOptions
from hypnic.data.columns.kinds.grouped import UNKNOWN
from hypnic.data.columns.kinds.ordered import OrderedKind, fit_column
from hypnic.data.notation import remarks
from hypnic.data.notation.amounts import read_amounts, read_plain, spell_amounts
from hypnic.data.profiling.bins import bin_count
from hypnic.data.profiling.statistics import Floats, whole_columns
from hypnic.data.profiling.survey import Survey
from hypnic.data.spelling import MISSING_NUMBERS, is_missing, shown
from hypnic.data.table import Label
from hypnic.errors import InvalidData, Mismatch
from hypnic.spec.column_base import MIN_ROWS, POOLED, ColumnSpec
from hypnic.spec.columns import Amount, Date, Ordered
from hypnic.spec.layout import Profile
from hypnic.spec.notation import AmountNotation
from hypnic.spec.transform import Transform


class AmountKind(OrderedKind):
    """A remark's cell is a number past all others: see `hypnic.data.notation.remarks`."""

    @classmethod
    def recognise(cls, survey: Survey, columns: list[int]) -> list[int]:
        return []  # the reader has seen how they are written, and names their kind

    @classmethod
    def fit(cls, survey: Survey, columns: list[int]) -> list[Ordered]:
        table = survey.table
        bins = bin_count(*table.values.shape)
        specs: list[Ordered] = []
        for column, cells in zip(columns, whole_columns(table.values, columns), strict=True):
            if not (np.abs(cells) < remarks.FIRST_CELL).any():
                raise InvalidData(f"{survey.name_of(column)} has no numbers. Make it categorical in `kinds`.")
            spec = fit_amounts(cells, bins, table.remarks.get(column, ()), table.min_category_rows)
            specs.append(spec.model_copy(update={"notation": table.notations.get(column, AmountNotation())}))
        return specs

    @classmethod
    def check_dataset(cls, transform: Transform, column: int, spec: Ordered, found: ColumnSpec, data: Profile) -> None:
        if found.words or isinstance(found, Date):
            raise Mismatch(f"The data set has text in {transform.name_of(column)}, where the model takes numbers.")
        units = {_unit(each) for each in (spec, found)} - {""}
        if len(units) > 1:
            raise Mismatch(
                f"The data set has {transform.name_of(column)} in {_unit(found)}, and the model in {_unit(spec)}."
            )

    def parse(self, rows: NDArray[np.object_], unlisted_words: list[Any]) -> None:
        for column, spec in self._amounts():
            read = partial(_read_either_spelling, notation=spec.notation)
            parse_column(self.transform, rows, column, read, spec.remarks, unlisted_words, "a number")

    def unseen(self, cells: NDArray[Any]) -> NDArray[np.bool_]:
        return cells[:, self.columns] <= -remarks.FIRST_CELL

    def members(self, cells: NDArray[Any]) -> NDArray[np.intp]:
        members = super().members(cells)
        for at, (column, spec) in enumerate(self._amounts()):
            pooled = spec.bins + spec.remarks.index(POOLED) if POOLED in spec.remarks else UNKNOWN
            members[np.abs(cells[:, column]) >= remarks.FIRST_CELL, at] = pooled
            for member, remark in enumerate(spec.remarks, spec.bins):
                members[cells[:, column] == np.float64(remarks.cell_of(remark)), at] = member
        return members

    def decode(self, units: NDArray[Any], cells: NDArray[Any], options: DecodeOptions) -> None:
        super().decode(units, cells, options)
        for (column, spec), start in zip(self._amounts(), self.units.start + self._starts, strict=True):
            for unit, remark in enumerate(spec.remarks, start + spec.bins):
                cells[units[:, unit] > 0.5, column] = remarks.cell_of(remark)

    def spell(self, cells: NDArray[Any], rows: NDArray[np.object_]) -> None:
        for column, spec in self._amounts():
            spell = partial(spell_amounts, notation=spec.notation)
            rows[:, column] = spell_column(cells[:, column], spell, spec.remarks)

    def unit_labels(self, spec: Ordered) -> Sequence[Label | None]:
        labels = list(super().unit_labels(spec))
        labels[spec.bins : spec.bins] = spec.remarks if isinstance(spec, Amount) else ()
        return labels

    def _amounts(self) -> list[tuple[int, Amount]]:
        specs = zip(self.columns.tolist(), self.column_specs(), strict=True)
        return [(column, spec) for column, spec in specs if isinstance(spec, Amount)]


def fit_amounts(cells: NDArray[Any], bins: int, words: Sequence[str] = (), min_rows: int = MIN_ROWS) -> Amount:
    """Return the spec of one whole column, whose remarks are these words. Those of under `min_rows` are rare."""
    is_remark = cells >= remarks.FIRST_CELL
    counts = [np.count_nonzero(cells[is_remark] == remarks.cell_of(word)) for word in words]
    rare = [position for position, count in enumerate(counts) if count < min_rows]
    ordered = fit_column(cells[~is_remark], bins)
    return Amount(**ordered.model_dump(exclude={"kind"}), remarks=list(words), rare=rare)


def parse_column(
    transform: Transform,
    rows: NDArray[np.object_],
    column: int,
    read: Callable[[pa.Array], Floats],
    known: Sequence[str],
    unlisted_words: list[Any],
    expected: str,
) -> None:
    """Replace the text in one column of a request with cells. The n-th unlisted word is −n × FIRST_CELL."""
    positions = [row for row, value in enumerate(rows[:, column]) if isinstance(value, str)]
    texts = [text.strip() for text in rows[positions, column]]
    cells = read(pa.array([text.encode(errors="replace") for text in texts], pa.string()))
    known_cells = set(map(remarks.cell_of, known))
    found: dict[str, float] = {}
    for at in np.flatnonzero(np.isnan(cells)):
        text = texts[at]
        if text in found:
            pass
        elif remarks.cell_of(text) in known_cells:
            found[text] = remarks.cell_of(text)
        elif is_missing(text, transform.missing_as) or text.lower() in MISSING_NUMBERS:
            found[text] = np.nan
        elif remarks.is_remark(text):
            unlisted_words.append(text)
            found[text] = -len(unlisted_words) * remarks.FIRST_CELL
        else:
            place = f"rows[{positions[at]}] has {shown(text)} in {transform.name_of(column)}"
            raise InvalidData(f"{place}, which must be {expected}, written as in the training data.")
        cells[at] = found[text]
    cells[np.isin(texts, transform.missing_as) if transform.missing_as else []] = np.nan
    rows[positions, column] = cells


def spell_column(cells: NDArray[Any], spell: Callable[[Any], list[str]], known: Sequence[str]) -> NDArray[np.object_]:
    """Return one column's cells as text, with None for a blank."""
    distinct, inverse = np.unique(cells, return_inverse=True)
    is_number = np.abs(distinct) < remarks.FIRST_CELL
    words = {remarks.cell_of(word): word for word in known}
    texts = np.empty(len(distinct), object)
    texts[is_number] = spell(distinct[is_number])
    texts[~is_number] = [words.get(cell) for cell in distinct[~is_number].tolist()]
    return texts[inverse]


def _read_either_spelling(texts: pa.Array, notation: AmountNotation) -> Floats:
    """Read amounts in the file's notation, or with no unit, or as plain numbers."""
    readings = [read_amounts(texts, notation), read_plain(texts, ".")]
    if notation.has_unit:
        readings.append(read_amounts(texts, notation.model_copy(update={"prefix": "", "suffix": ""})))
    cells = readings.pop(0)
    for others in readings:
        cells = np.where(np.isnan(cells), others, cells)
    return cells


def _unit(spec: ColumnSpec) -> str:
    return (spec.notation.prefix + spec.notation.suffix).strip() if isinstance(spec, Amount) else ""
