"""Reading a column of text that stands for numbers or dates, once its notation is known."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hypnic.data.notation import amounts, remarks
from hypnic.data.notation.dates import read_dates
from hypnic.data.spelling import plain, shown
from hypnic.errors import InvalidData
from hypnic.spec.notation import AmountNotation, DateNotation


class Quantities:
    def __init__(self, notation: AmountNotation | DateNotation, *, takes_remarks: bool, for_model: bool) -> None:
        self._for_model = for_model
        self.notation = notation
        self._takes_remarks = takes_remarks
        self._remarks: dict[float, str] = {}  # by their cells, each as it was first spelled

    @property
    def remarks(self) -> tuple[str, ...]:
        return tuple(sorted(self._remarks.values()))

    @property
    def kind(self) -> str | None:
        """The kind of column that can spell these again, or None if they are just numbers."""
        if isinstance(self.notation, DateNotation):
            return "date"
        return "amount" if self._remarks or not self.notation.is_plain else None

    def read(self, texts: pa.Array, place_of: Callable[[int], str], *, is_first: bool) -> NDArray[np.float64]:
        """Return the cells of trimmed text in which a missing cell is null. `place_of` says where a row's cell is."""
        cells = self._read_notation(texts)
        rows = np.flatnonzero(np.isnan(cells) & texts.is_valid().to_numpy(zero_copy_only=False))
        if not len(rows):
            return cells
        unread = texts.take(rows).dictionary_encode()
        indices = unread.indices.to_numpy()
        remark_cells = []
        for index, text in enumerate(unread.dictionary[: 10 * remarks.MAX_REMARKS].to_pylist()):
            remark_cells.append(remarks.cell_of(text))
            self._remarks.setdefault(remark_cells[-1], plain(text))
            # A word that only the first row has may be part of the header, as a row of units is.
            heads_the_column = is_first and rows[0] == 0 and index == 0 and not (indices[1:] == 0).any()
            is_too_many = len(self._remarks) > remarks.MAX_REMARKS or index == 10 * remarks.MAX_REMARKS - 1
            if not self._takes_remarks or not remarks.is_remark(text) or heads_the_column or is_too_many:
                raise self._unreadable(place_of(rows[indices == index][0]), text)
        cells[rows] = np.take(remark_cells, indices)
        return cells

    def _read_notation(self, texts: pa.Array) -> NDArray[np.float64]:
        notation = self.notation
        if isinstance(notation, DateNotation):
            return read_dates(texts, notation)
        if notation.has_unit:
            cells = amounts.read_amounts(texts, notation)
            if "%" in notation.suffix:  # a bare 0.5 may be half or 0.5%
                rows = np.flatnonzero(np.isnan(cells))
                cells[rows[amounts.read_plain(texts.take(rows), notation.decimal) == 0]] = 0
                return cells
            notation = notation.model_copy(update={"prefix": "", "suffix": ""})
        else:
            cells = amounts.read_plain(texts, notation.decimal)
        rows = np.flatnonzero(np.isnan(cells))
        if len(rows) > texts.null_count:
            rest = texts.take(rows)
            numbers = amounts.read_amounts(rest, notation)
            cells[rows] = np.where(np.isnan(numbers), amounts.read_plain(rest, notation.decimal), numbers)
        return cells

    def _unreadable(self, place: str, text: str) -> InvalidData:
        if self._for_model:  # a call has none of an upload's options for this
            return InvalidData(
                f"{place} has {shown(text)}, which is not a number like the column's others. "
                "Correct it, or leave the cell empty."
            )
        if isinstance(self.notation, DateNotation):
            finding = "which is not a date like the column's others"
            fix = "give `date_order`"
        else:
            finding = "which is not a number like the column's others"
            fix = "give `decimal` if it has a decimal comma" if "," in text else "write the column in one unit"
        return InvalidData(
            f"{place} has {shown(text)}, {finding}. Correct it, {fix}, give the spelling in `missing`, "
            "give the column in `drop`, or make it categorical in `kinds`."
        )
