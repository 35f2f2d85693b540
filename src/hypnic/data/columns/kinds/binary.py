"""Columns with two values: 0 and 1, −1 and 1, or two words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.kinds.base import DecodeOptions
from hypnic.data.columns.kinds.listed import ListedKind, as_categories, check_categories, rare_positions
from hypnic.data.columns.kinds.scaled import ROUNDING, ScaledKind
from hypnic.data.profiling.statistics import ValueCounts
from hypnic.data.profiling.survey import MIN_FAMILY, Family, Survey
from hypnic.errors import InvalidData
from hypnic.spec.column_base import ColumnSpec
from hypnic.spec.columns import Binary
from hypnic.spec.layout import Profile
from hypnic.spec.transform import Transform


class BinaryKind(ListedKind[Binary], ScaledKind[Binary]):
    @classmethod
    def recognise(cls, survey: Survey, columns: list[int]) -> list[int]:
        summary = survey.summary
        are_spins = summary.whole & (summary.minimum == -1) & (summary.maximum == 1) & (summary.zeros == 0)
        is_binary = _are_bits(survey) | are_spins
        for column, words in survey.table.words.items():
            is_binary[column] = len(words) == 2
        return [column for column in columns if is_binary[column] and not survey.has_blanks(column)]

    @classmethod
    def fit(cls, survey: Survey, columns: list[int]) -> list[Binary]:
        words = survey.table.words
        are_bits = _are_bits(survey)
        counted = [column for column in columns if column in words or not are_bits[column]]
        counts = survey.value_counts([column for column in counted if column not in survey.sites], 2)
        bits = Binary()
        specs = []
        for column in columns:
            if column in words:
                specs.append(_fit_words(survey, column, counts.get(column)))
            elif are_bits[column]:
                specs.append(bits)
            elif len(counts.get(column, ())) == 2:
                values = as_categories(counts[column])
                rare = (
                    [] if values == [-1, 1] else rare_positions(values, counts[column], survey.table.min_category_rows)
                )
                specs.append(Binary(values=values, rare=rare))
            else:
                raise InvalidData(
                    f"{survey.name_of(column)} is not binary: it does not hold just two different values."
                )
        return specs

    @classmethod
    def fit_family(cls, family: Family) -> dict[int, ColumnSpec]:
        survey = family.survey
        are_few = survey.table.column_names and len(family.columns) < MIN_FAMILY
        if are_few and survey.summary.missing[family.columns].any():
            return {}  # such as q1 and q2, in a table
        if family.whole and family.minimum >= 0 and family.maximum <= 1:
            spec = Binary()
        elif len(family.levels) == 2 and (0 in family.levels or family.levels == [-1, 1]):
            spec = Binary(values=as_categories(family.levels))
        else:
            return {}
        return dict.fromkeys(family.columns.tolist(), spec)

    @classmethod
    def tolerance(cls, spec: Binary) -> float:
        return ROUNDING

    @classmethod
    def check_dataset(cls, transform: Transform, column: int, spec: Binary, found: ColumnSpec, data: Profile) -> None:
        if spec.is_text:
            check_categories(transform, column, spec, found)
        else:  # any number between the two is a probability
            super().check_dataset(transform, column, spec, found, data)

    def rescale(self, units: NDArray[Any], spec: Binary, options: DecodeOptions) -> NDArray[Any]:
        # Nothing lies between two words. An imputed number is one of the two, but for 0 and 1 it is the probability.
        if spec.is_text or (options.imputing and spec.values != [0, 1]):
            return np.where(units > 0.5, spec.high, spec.low)
        return super().rescale(units, spec, options)


def _are_bits(survey: Survey) -> NDArray[np.bool_]:
    summary = survey.summary
    return summary.whole & (summary.minimum >= 0) & (summary.maximum <= 1)


def _fit_words(survey: Survey, column: int, counts: ValueCounts | None) -> Binary:
    words = survey.table.words[column]
    if len(words) != 2:
        raise InvalidData(f"{survey.name_of(column)} has {len(words)} different values, and a binary one has two.")
    rare = rare_positions(words, counts, survey.table.min_category_rows) if counts else []
    return Binary(values=list(words), rare=rare)
