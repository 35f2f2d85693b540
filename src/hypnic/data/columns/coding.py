"""The user's rows as a network's visible units, and back."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns import scales
from hypnic.data.columns.cells import read_cells, to_cells
from hypnic.data.columns.coder import coder_for
from hypnic.data.columns.kinds.base import DecodeOptions, Units
from hypnic.data.columns.kinds.listed import WordFinder
from hypnic.data.columns.kinds.scaled import off_scale
from hypnic.data.columns.transform import column_order
from hypnic.data.notation.remarks import FIRST_CELL
from hypnic.data.spelling import shortest
from hypnic.data.table import BLOCK_CELLS, Label
from hypnic.spec.layout import Profile
from hypnic.spec.transform import Transform


def to_units(transform: Transform, rows: Any) -> Units:
    """Return [rows, units] from an array, lists or records. A missing cell is NaN in all of its units."""
    cells = to_cells(transform, rows)
    scales.check_request(transform, cells)
    return coder_for(transform).encode(cells)


def unseen_cells(transform: Transform, rows: Any) -> NDArray[np.bool_]:
    """Return [rows, columns]: whether a cell holds a category that the model does not list, or is past its scale.

    The network takes such a cell as the pooled category if its column has one, and otherwise as unknown.
    """
    return coder_for(transform).unseen(to_cells(transform, rows))


def from_units(transform: Transform, units: NDArray[Any], seed: int | None = None, first_row: int = 0) -> NDArray[Any]:
    """Return [rows, columns] in the user's order, scale and spelling.

    With a seed the units are a sample's states, and a number is drawn within its bin. Otherwise it is its mean.
    `first_row` is where these rows stand among all that the seed draws, if those are decoded in parts.
    The array holds objects if a column holds text, float64 if a kind of column needs it, and otherwise float32.
    """
    coder = coder_for(transform)
    return coder.spell(coder.decode(units, DecodeOptions(seed=seed, first_row=first_row)))


def filled(
    transform: Transform, rows: Any, units: NDArray[Any], seed: int | None = None, first_row: int = 0
) -> NDArray[Any]:
    """Return the rows with their missing cells filled from `units`. A single row may stand for all."""
    coder = coder_for(transform)
    given, unlisted_words = read_cells(transform, rows)
    given = given.astype(np.result_type(given, np.float32))  # wide enough to return every known cell as it came
    decoded = coder.decode(
        units, DecodeOptions(imputing=True, seed=seed, first_row=first_row, given=given), float64=given.itemsize > 4
    )
    cells = np.where(np.isnan(given), decoded, given)
    spelled = coder.spell(cells)
    if unlisted_words:
        specs = transform.each_kind()
        codes = cells / [1 if spec.words else FIRST_CELL for spec in specs]  # among numbers they lie past all others
        is_unlisted = (codes <= -1) & [spec.is_text for spec in specs]
        spelled[is_unlisted] = np.array(unlisted_words, object)[-1 - codes[is_unlisted].astype(np.intp)]
    return spelled


def log_jacobian(transform: Transform, units: NDArray[Any]) -> NDArray[np.float64]:
    """Return what to add to each row's log density in units, to have its log density on the user's scale."""
    total = np.zeros(len(units))
    for kind in coder_for(transform).kinds:
        total += kind.log_jacobian(units)
    return total


def unit_meanings(transform: Transform) -> list[tuple[int, Label | None]]:
    """Return each unit's column, and its category if it is in a group."""
    return [
        (column, label)
        for kind in coder_for(transform).kinds
        for column, spec in zip(kind.columns.tolist(), kind.column_specs(), strict=True)
        for label in kind.unit_labels(spec)
    ]


def dataset_units(transform: Transform, data: Profile, values: NDArray[Any]) -> tuple[NDArray[Any], float, float]:
    """Return a stored data set as (values [rows, units], low, high), where a unit is (value − low) / (high − low).

    Data on one scale is not converted, so that images stay bytes. Other units are bytes too while all are 0 or 1.
    """
    order = column_order(transform, data)
    if transform.scale:
        in_order = values if order is None else values.take(order, axis=1)
        if off_scale(np.array([data.minimum, data.maximum]), *transform.scale).any():
            in_order = np.where(off_scale(in_order, *transform.scale), np.float32("nan"), in_order)
        if in_order.dtype == np.float64:
            in_order = in_order.astype(np.float32)
        return in_order, *transform.scale

    coder = coder_for(transform)
    recodings = list(_recodings(transform, data, order))
    units = np.empty((len(values), transform.units), np.uint8)
    step = max(1, BLOCK_CELLS // transform.units)
    for start in range(0, len(values), step):
        cells = values[start : start + step, order or slice(None)].astype(np.promote_types(values.dtype, np.float32))
        for recoding in recodings:
            cells[:, recoding.column] = in_models_words(
                cells[:, recoding.column], recoding.data_words, recoding.model_words
            )
        block = coder.encode(cells, from_dataset=True)
        if units.dtype == np.uint8 and not ((block == 0) | (block == 1)).all():
            done = units[:start]
            units = np.empty(units.shape, np.float32)
            units[:start] = done
        units[start : start + step] = block
    return units, 0, 1


class _Recoding(NamedTuple):
    """A column whose cells stand for other words in a data set than in the model."""

    column: int
    data_words: Sequence[Label]  # empty if the data set has numbers there
    model_words: Sequence[Label]


def _recodings(transform: Transform, data: Profile, order: list[int] | None) -> Iterator[_Recoding]:
    data_specs = data.each_kind()
    for column, spec in enumerate(transform.each_kind()):
        found = data_specs[order[column] if order else column]
        if found.words != spec.words:
            yield _Recoding(column, found.words, spec.words)


def in_models_words(cells: NDArray[Any], data_words: Sequence[Label], model_words: Sequence[Label]) -> NDArray[Any]:
    """Return one column of a data set's cells as positions in the model's words, with −1 for a word that it lacks."""
    finder = WordFinder(model_words)
    distinct, inverse = np.unique(cells, return_inverse=True)  # NaN sorts last
    for index, cell in enumerate(distinct[~np.isnan(distinct)]):
        value = data_words[int(cell)] if data_words else shortest(cell)
        position = finder.find(value)
        distinct[index] = -1 if position is None else position
    return distinct[inverse]
