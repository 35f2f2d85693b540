"""Converting all of a model's columns, by giving each kind of column its turn."""

import weakref
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.kinds import KINDS
from hypnic.data.columns.kinds.base import DecodeOptions, Units
from hypnic.spec.transform import Transform


class Coder:
    def __init__(self, transform: Transform) -> None:
        self._transform = transform
        by_kind = groupby(transform.placements(), lambda placement: placement.spec.kind)
        self.kinds = [KINDS[name](transform, list(placements)) for name, placements in by_kind]
        self._needs_float64 = transform.has_text or any(kind.needs_float64 for kind in self.kinds)

    def parse(self, rows: NDArray[np.object_]) -> list[Any]:
        """Replace the text in the rows with cells, and return the words that the model does not list."""
        unlisted_words: list[Any] = []
        for kind in self.kinds:
            kind.parse(rows, unlisted_words)
        return unlisted_words

    def unseen(self, cells: NDArray[Any]) -> NDArray[np.bool_]:
        mask = np.empty(cells.shape, np.bool_)
        for kind in self.kinds:
            mask[:, kind.columns] = kind.unseen(cells)
        return mask

    def encode(self, cells: NDArray[Any], *, from_dataset: bool = False) -> Units:
        units = np.empty((len(cells), self._transform.units), np.float32)
        for kind in self.kinds:
            kind.encode(cells, units, from_dataset=from_dataset)
        return units

    def decode(self, units: NDArray[Any], options: DecodeOptions, *, float64: bool = False) -> NDArray[Any]:
        """Return cells, which are float32 unless the caller or a kind needs float64."""
        dtype = np.float64 if float64 or self._needs_float64 else np.float32
        cells = np.empty((len(units), self._transform.columns), dtype)
        for kind in self.kinds:
            kind.decode(units, cells, options)
        return cells

    def spell(self, cells: NDArray[Any]) -> NDArray[Any]:
        """Return rows of Python objects if a column holds text, and otherwise the cells themselves."""
        if not self._transform.has_text:
            return cells
        rows = np.empty(cells.shape, object)
        for kind in self.kinds:
            kind.spell(cells, rows)
        return rows


_coders: dict[int, Coder] = {}


def coder_for(transform: Transform) -> Coder:
    """Return the transform's coder. It is kept while the transform lives: making one costs more than coding a row."""
    key = id(transform)
    if key not in _coders:
        _coders[key] = Coder(transform.model_copy())  # a copy, or the cache would keep the original alive
        weakref.finalize(transform, _coders.pop, key, None)
    return _coders[key]
