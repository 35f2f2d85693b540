"""Between the user's rows and a network's visible units: [intensities | binary | Gaussian | softmax groups]."""

import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns import scales
from hypnic.data.columns.cells import is_text, spans, spelled, to_cells, unknown_value
from hypnic.data.columns.transform import column_order
from hypnic.data.profiling.statistics import warped
from hypnic.data.spelling import find
from hypnic.data.table import BLOCK_CELLS, Label
from hypnic.spec.columns import Binary, Categorical, Gaussian, Intensity
from hypnic.spec.layout import Profile
from hypnic.spec.transform import Transform

Units = NDArray[np.float32]
FARTHEST = 1e4  # deviations from its mean that a Gaussian unit goes, so that every sum and square stays finite


def to_units(transform: Transform, rows: Any) -> Units:
    """[rows, units], from an array, lists or records. A missing cell is NaN in all of its units."""
    cells = to_cells(transform, rows)
    scales.check_request(transform, cells)
    return _coder(transform).encode(cells)


def from_units(transform: Transform, units: NDArray[Any]) -> NDArray[Any]:
    """[rows, columns] in the user's order, units and spelling.

    Objects if a column holds text; else float64 if a column is Gaussian, so that its rounding is exact; else float32.
    """
    return spelled(transform, _coder(transform).decode(units))


def filled(transform: Transform, rows: Any, units: NDArray[Any]) -> NDArray[Any]:
    """As `from_units`, but the cells that `rows` have come back as they came. One row may stand for all."""
    given = to_cells(transform, rows)
    exact = given.astype(np.result_type(given, np.float32))
    return spelled(
        transform,
        np.where(np.isnan(exact), _coder(transform).decode(units, wide=exact.itemsize > 4, spelt=True), exact),
    )


def log_jacobian(transform: Transform, units: NDArray[Any]) -> NDArray[np.float64]:
    """For each row of units, what to add to its log density to have that of the row in the user's units."""
    return _coder(transform).log_jacobian(units)


def unit_meanings(transform: Transform) -> list[tuple[int, Label | None]]:
    """For each unit, its column; and its category, if it is in a softmax group."""
    return [
        (column, value)
        for run, columns, _ in _coder(transform).parts
        for column in range(columns.start, columns.stop)
        for value in (run.values if isinstance(run, Categorical) else [None])
    ]


def dataset_units(transform: Transform, data: Profile, values: NDArray[Any]) -> tuple[NDArray[Any], float, float]:
    """A stored data set as (values [rows, units], low, high), where a unit is (value − low) / (high − low)."""
    order = column_order(transform, data)
    if transform.scale:
        return (values if order is None else values.take(order, axis=1)), *transform.scale
    coder, recoding = _coder(transform), list(_recoding(transform, data, order))
    units = np.empty((len(values), transform.units), np.uint8)
    step = max(1, BLOCK_CELLS // units.shape[1])
    for start in range(0, len(values), step):
        cells = values[start : start + step, order or slice(None)].astype(np.float32)
        for column, words, wanted in recoding:
            cells[:, column] = _recoded(transform, column, cells[:, column], words, wanted)
        block = coder.encode(cells, "The data set")
        if units.dtype == np.uint8 and not ((block == 0) | (block == 1)).all():
            done, units = units[:start], np.empty(units.shape, np.float32)
            units[:start] = done
        units[start : start + step] = block
    return units, 0, 1


def _recoding(transform: Transform, data: Profile, order: list[int] | None) -> Iterator[tuple[int, Any, Any]]:
    """The columns whose positions stand for other words in the data set than in the model, with both lists."""
    given = data.each_kind()
    for column, wanted in enumerate(transform.each_kind()):
        found = given[order[column] if order else column]
        words, known = (getattr(run, "values", ()) if is_text(run) else () for run in (found, wanted))
        if words != known:
            yield column, words, known


def _recoded(transform: Transform, column: int, cells: Units, words: list[str], wanted: list[str]) -> Units:
    distinct, places = np.unique(cells, return_inverse=True)
    for at, value in enumerate(distinct[~np.isnan(distinct)]):
        cell = words[int(value)] if words else float(str(value))
        if (position := find(cell, wanted)) is None:
            raise unknown_value(transform, column, cell, "The data set")
        distinct[at] = position
    return distinct[places]


class _Part(NamedTuple):
    run: Any
    columns: slice
    units: slice


class _Coder:
    """Between cells and units. Gaussian columns are done all at once, since no two are alike."""

    def __init__(self, transform: Transform) -> None:
        self._transform, self._units = transform.model_copy(), 0  # a copy, so that the cache lets go of the original
        self._logistic = self._place(Intensity) + self._place(Binary)
        first, real = self._units, self._place(Gaussian)
        self._real_units, self._groups = slice(first, self._units), self._place(Categorical)
        self.parts = self._logistic + real + self._groups
        self._real = np.array([at for part in real for at in range(part.columns.start, part.columns.stop)], np.intp)
        facts = [
            (run.mean, run.deviation, run.knee, run.minimum, run.maximum, 10.0**run.decimals)
            for run, _, _ in real
            for _ in range(run.count)
        ]
        self._facts = np.array(facts, np.float64).reshape(-1, 6).T

    def _place(self, kind: type) -> list[_Part]:
        parts = []
        for columns, run in spans(self._transform):
            if isinstance(run, kind):
                width = run.count * (len(run.values) if isinstance(run, Categorical) else 1)
                parts.append(_Part(run, columns, slice(self._units, self._units + width)))
                self._units += width
        return parts

    def encode(self, cells: NDArray[Any], subject: str | None = None) -> Units:
        units = np.empty((len(cells), self._units), np.float32)
        for run, columns, place in self._logistic:
            part, result = cells[:, columns], units[:, place]
            minimum, maximum = float(np.fmin.reduce(part, None)), float(np.fmax.reduce(part, None))
            scales.check_range(self._transform, columns.start, minimum, maximum, run)
            result[:] = part
            if (run.low, run.high) != (0, 1):
                result -= run.low
                result /= run.high - run.low
            if minimum < run.low or maximum > run.high:
                result.clip(0, 1, out=result)
        if self._real.size:
            mean, deviation, knee = self._facts[:3]
            with np.errstate(over="ignore"):
                standard = (warped(cells[:, self._real], knee) - mean) / deviation
            units[:, self._real_units] = standard.clip(-FARTHEST, FARTHEST)
        for run, columns, place in self._groups:
            with np.errstate(over="ignore"):
                part = cells[:, columns].astype(np.float32)
            hot, gaps = part[:, :, None] == _levels(run).astype(np.float32), np.isnan(part)
            if not (known := hot.any(2) | gaps).all():
                row, column = np.argwhere(~known)[0] + (0, columns.start)
                raise unknown_value(self._transform, column, cells[row, column].item(), subject or f"rows[{row}]")
            units[:, place] = np.where(gaps[:, :, None], np.float32("nan"), hot).reshape(len(cells), -1)
        return units

    def decode(self, units: NDArray[Any], *, wide: bool = False, spelt: bool = False) -> NDArray[Any]:
        """`wide` asks for float64; `spelt` for one of its two values in a binary column, unless they are 0 and 1."""
        wide = wide or self._real.size > 0 or self._transform.has_text
        cells = np.empty((len(units), self._transform.columns), np.float64 if wide else np.float32)
        for run, columns, place in self._logistic:
            part = units[:, place]
            if isinstance(run, Binary) and (run.is_text or (spelt and run.values != [0, 1])):
                part = np.where(part > 0.5, run.high, run.low)
            elif (run.low, run.high) != (0, 1):
                part = (part * (run.high - run.low) + run.low).clip(run.low, run.high)
            cells[:, columns] = part
            if wide and run.high - run.low >= 1:  # or float32's noise would show as digits
                cells[:, columns] = cells[:, columns].round(6)
        if self._real.size:
            mean, deviation, knee, minimum, maximum, unit = self._facts
            real, bent = units[:, self._real_units] * deviation + mean, ~np.isnan(knee)
            with np.errstate(over="ignore"):
                real[:, bent] = np.sinh(real[:, bent]) * knee[bent]
                cells[:, self._real] = (np.rint(real * unit) / unit).clip(minimum, maximum) + 0  # never −0
        for run, columns, place in self._groups:
            cells[:, columns] = _levels(run)[units[:, place].reshape(len(units), run.count, len(run.values)).argmax(2)]
        return cells

    def log_jacobian(self, units: NDArray[Any]) -> NDArray[np.float64]:
        mean, deviation, knee = self._facts[:3]
        warp, bent = units[:, self._real_units] * deviation + mean, ~np.isnan(knee)
        # x = knee × sinh(warp) has the slope knee × cosh(warp).
        slopes = np.log(knee[bent] / 2) + np.logaddexp(warp[:, bent], -warp[:, bent])
        return np.asarray(-np.log(deviation).sum() - slopes.sum(1))


_coders: dict[int, _Coder] = {}


def _coder(transform: Transform) -> _Coder:
    """Kept for as long as the transform, since making one takes longer than coding a row."""
    if (key := id(transform)) not in _coders:
        _coders[key] = _Coder(transform)
        weakref.finalize(transform, _coders.pop, key, None)
    return _coders[key]


def _levels(run: Categorical) -> NDArray[np.float64]:
    """The cell that each of a group's units stands for."""
    return np.arange(len(run.values), dtype=np.float64) if run.is_text else np.array(run.values, np.float64)
