"""Columns of words or codes. Each is a softmax group, with one unit for each of its values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.kinds.base import DecodeOptions
from hypnic.data.columns.kinds.grouped import BLANK, UNKNOWN, GroupedKind
from hypnic.data.columns.kinds.listed import ListedKind, as_categories, check_categories, rare_positions
from hypnic.data.limits import MAX_CATEGORIES
from hypnic.data.profiling.statistics import FLOAT32_DIGITS, ValueCounts
from hypnic.data.profiling.survey import FEW_LEVELS, MIN_FAMILY, Family, Survey
from hypnic.data.table import Label
from hypnic.errors import OverLimit
from hypnic.spec.column_base import MIN_ROWS, POOLED, ColumnSpec
from hypnic.spec.columns import Categorical
from hypnic.spec.layout import Profile
from hypnic.spec.transform import Placement, Transform


class CategoricalKind(ListedKind[Categorical], GroupedKind[Categorical]):
    """A value that is not listed counts as the pooled one, if there is one, and otherwise as unknown."""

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
        counts = survey.value_counts([column for column in columns if column not in survey.sites], MAX_CATEGORIES + 1)
        specs = []
        for column in columns:
            if column in survey.sites:
                specs.append(Categorical(values=list(words[column])))
                continue
            if column not in counts or (column not in words and len(counts[column]) > MAX_CATEGORIES):
                raise OverLimit(f"{survey.name_of(column)} has more than the limit of {MAX_CATEGORIES:,} categories.")
            values: list[Label] = list(words[column]) if column in words else as_categories(counts[column])
            rare = rare_positions(values, counts[column], survey.table.min_category_rows)
            specs.append(Categorical(values=values, rare=rare, has_blank=survey.has_blanks(column)))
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
        pooled = [spec.values.index(POOLED) if POOLED in spec.values else UNKNOWN for spec, _, _ in placements]
        self._pooled = np.repeat(pooled, [spec.count for spec, _, _ in placements])  # [columns]

    def members(self, cells: NDArray[Any]) -> NDArray[np.intp]:
        listed = self._listed_members(cells)
        return np.where(listed == UNKNOWN, self._pooled, listed)

    def unseen(self, cells: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray((self._listed_members(cells) == UNKNOWN) & ~np.isnan(cells[:, self.columns]))

    def decode(self, units: NDArray[Any], cells: NDArray[Any], options: DecodeOptions) -> None:
        for (spec, columns, place), levels in zip(self.placements, self._levels, strict=True):
            groups = units[:, place].reshape(len(units), spec.count, spec.group_size)
            if options.seed is not None:
                cells[:, columns] = np.append(levels, np.nan)[groups.argmax(2)]
            elif spec.has_blank and spec.values == [0, 1]:  # as a binary column would, give the probability
                chances = groups[:, :, :2] + 1e-30
                cells[:, columns] = (chances[:, :, 1].astype(np.float64) / chances.sum(2)).round(6)
            else:
                cells[:, columns] = levels[groups[:, :, : len(levels)].argmax(2)]

    def unit_labels(self, spec: Categorical) -> Sequence[Label]:
        return spec.values + [BLANK] * spec.has_blank

    def _listed_members(self, cells: NDArray[Any]) -> NDArray[np.intp]:
        members = []
        for (_, columns, _), levels in zip(self.placements, self._levels, strict=True):
            with np.errstate(over="ignore"):
                given = cells[:, columns].astype(np.float32)
            matches = given[:, :, None] == levels.astype(np.float32)  # [rows, columns, values]
            members.append(np.where(matches.any(2), matches.argmax(2), UNKNOWN))
        return np.concatenate(members, axis=1)


def _are_codes(counts: ValueCounts) -> bool:
    are_exact = max(map(abs, counts)) < 10**FLOAT32_DIGITS
    are_common = min(counts.values()) >= MIN_ROWS or counts.keys() == {0, 1}
    return len(counts) > 1 and are_common and are_exact


def _cell_of_each_unit(spec: Categorical) -> NDArray[np.float64]:
    if spec.is_text:
        return np.arange(len(spec.values), dtype=np.float64)
    return np.array(spec.values, np.float64)
