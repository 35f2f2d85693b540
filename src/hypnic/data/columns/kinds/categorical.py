"""Columns of words or codes. Each is a softmax group, with one unit for each of its values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.kinds.base import DecodeOptions, Units
from hypnic.data.columns.kinds.listed import ListedKind, as_categories, check_categories, unknown_value
from hypnic.data.limits import MAX_CATEGORIES
from hypnic.data.profiling.statistics import FLOAT32_DIGITS, ValueCounts
from hypnic.data.profiling.survey import FEW_LEVELS, Family, Survey
from hypnic.data.table import Label
from hypnic.errors import OverLimit
from hypnic.spec.columns import Categorical, ColumnSpec
from hypnic.spec.layout import Profile
from hypnic.spec.transform import Placement, Transform

MIN_OCCURRENCES = 5  # of each code, so that later rows are unlikely to bring another
MIN_FAMILY = 16  # columns that share their codes, as genotypes do


class CategoricalKind(ListedKind[Categorical]):
    keeps_spelling = True

    @classmethod
    def recognise(cls, survey: Survey, columns: list[int]) -> list[int]:
        words = survey.table.words
        whole = [column for column in columns if column not in words and survey.summary.whole[column]]
        counts = survey.value_counts(whole, FEW_LEVELS)
        return [column for column in columns if column in words or (column in counts and _are_codes(counts[column]))]

    @classmethod
    def fit(cls, survey: Survey, columns: list[int]) -> list[Categorical]:
        words = survey.table.words
        counts = survey.value_counts([column for column in columns if column not in words], MAX_CATEGORIES)
        specs = []
        for column in columns:
            if column in words:
                specs.append(Categorical(values=list(words[column])))
            elif column in counts:
                specs.append(Categorical(values=as_categories(counts[column])))
            else:
                raise OverLimit(f"{survey.name_of(column)} has more than the limit of {MAX_CATEGORIES:,} categories.")
        return specs

    @classmethod
    def fit_family(cls, family: Family) -> dict[int, ColumnSpec]:
        if family.is_image or len(family.columns) < MIN_FAMILY or len(family.levels) <= 2:
            return {}
        if (family.maxima - family.minima > 1).mean() < 0.1:
            return {}  # a few columns of codes among many of 0 and 1
        return dict.fromkeys(family.columns.tolist(), Categorical(values=as_categories(family.levels)))

    @classmethod
    def check_dataset(
        cls, transform: Transform, column: int, spec: Categorical, found: ColumnSpec, data: Profile
    ) -> None:
        check_categories(transform, column, spec, found)

    def __init__(self, transform: Transform, placements: Sequence[Placement[Categorical]]) -> None:
        super().__init__(transform, placements)
        self._levels = [_cell_of_each_unit(spec) for spec, _, _ in placements]

    def encode(self, cells: NDArray[Any], units: Units, *, from_dataset: bool) -> None:
        for (_, columns, place), levels in zip(self.placements, self._levels, strict=True):
            with np.errstate(over="ignore"):
                given = cells[:, columns].astype(np.float32)
            one_hot = given[:, :, None] == levels.astype(np.float32)  # [rows, columns, values]
            is_missing = np.isnan(given)
            is_known = one_hot.any(2) | is_missing
            if not is_known.all():
                row, offset = np.argwhere(~is_known)[0]
                column = columns.start + offset
                subject = "The data set" if from_dataset else f"rows[{row}]"
                raise unknown_value(self.transform, column, cells[row, column].item(), subject)
            units[:, place] = np.where(is_missing[:, :, None], np.float32("nan"), one_hot).reshape(len(cells), -1)

    def decode(self, units: NDArray[Any], cells: NDArray[Any], options: DecodeOptions) -> None:
        for (spec, columns, place), levels in zip(self.placements, self._levels, strict=True):
            groups = units[:, place].reshape(len(units), spec.count, len(levels))
            cells[:, columns] = levels[groups.argmax(2)]

    def unit_labels(self, spec: Categorical) -> Sequence[Label]:
        return spec.values


def _are_codes(counts: ValueCounts) -> bool:
    are_exact = max(map(abs, counts)) < 10**FLOAT32_DIGITS
    return len(counts) > 1 and min(counts.values()) >= MIN_OCCURRENCES and are_exact


def _cell_of_each_unit(spec: Categorical) -> NDArray[np.float64]:
    if spec.is_text:
        return np.arange(len(spec.values), dtype=np.float64)
    return np.array(spec.values, np.float64)
