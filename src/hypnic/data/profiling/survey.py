"""What the kinds of column may ask about a table, while they recognise and fit their columns."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hypnic.data.profiling import statistics
from hypnic.data.profiling.statistics import Positions, ValueCounts
from hypnic.data.spelling import shown
from hypnic.data.table import Table
from hypnic.spec.layout import position_in_file

FEW_LEVELS = 10  # so few different whole numbers may be states or codes, and not measurements
MIN_FAMILY = 16  # columns that share their codes, as genotypes do
MAX_CODE_LENGTH = 3  # of a genotype, such as A/G
MAX_FAMILIES = 8  # each takes a pass over the rows


class Survey:
    """A table with its statistics. What several kinds need is measured only once."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.summary = statistics.summarise(table.values, list(table.remarks))
        self._counts: dict[int, ValueCounts] = {}

    def value_counts(self, columns: Sequence[int], limit: int) -> dict[int, ValueCounts]:
        """Count the values of each column. A column with more than `limit` different ones is left out."""
        uncounted = np.array([column for column in columns if column not in self._counts], np.intp)
        self._counts |= statistics.value_counts(self.table.values, uncounted, limit)
        counted = (column for column in columns if column in self._counts)
        return {column: self._counts[column] for column in counted if len(self._counts[column]) <= limit}

    def families(self) -> list["Family"]:
        """Return the largest sets of numeric columns that have no names, or are numbered alike."""
        text = self.table.words.keys() | self.table.notations.keys()
        numeric = [column for column in range(self.table.values.shape[1]) if column not in text]
        largest = sorted(self._named_alike(numeric), key=len)[-MAX_FAMILIES:]
        return [Family(self, np.array(columns)) for columns in largest if len(columns) > 1]

    @property
    def is_image(self) -> bool:
        shape = self.table.row_shape
        return len(shape) > 1 and min(shape[:2]) > 1

    @cached_property
    def sites(self) -> set[int]:
        """The text columns that are sites of a sequence or of a genotype. Their words are an alphabet."""
        words = self.table.words
        if len(words) == self.table.values.shape[1]:
            alphabets = set(words.values())
            are_letters = all(len(word) == 1 for alphabet in alphabets for word in alphabet)
            if are_letters and (len(alphabets) == 1 or len(words) >= MIN_FAMILY):
                return set(words)
        short = [column for column in words if max(map(len, words[column])) <= MAX_CODE_LENGTH]
        return {column for columns in self._named_alike(short) if len(columns) >= MIN_FAMILY for column in columns}

    def has_blanks(self, column: int) -> bool:
        """Return whether the column has missing cells that mean something, and are not gaps in a picture or a site."""
        return bool(self.summary.missing[column]) and not self.is_image and column not in self.sites

    def name_of(self, column: int) -> str:
        """Return what a message that starts with the column calls it."""
        names = self.table.column_names
        if names:
            return f"The column {shown(names[column])}"
        return f"Column {position_in_file(column, self.table.other_columns)}"

    def _named_alike(self, columns: list[int]) -> list[list[int]]:
        names = self.table.column_names
        by_stem = defaultdict(list)
        for column in columns:
            stem = re.sub(r"\d+", "", names[column]) if names else ""
            by_stem[stem].append(column)
        return list(by_stem.values())


class Family:
    """Columns that may all measure the same thing, as pixel0, pixel1, ... do, and so are judged together."""

    def __init__(self, survey: Survey, columns: Positions) -> None:
        table = survey.table
        summary = survey.summary
        self.survey = survey
        self.columns = columns
        self.minima = summary.minimum[columns]
        self.maxima = summary.maximum[columns]
        self.minimum = float(np.nanmin(self.minima))
        self.maximum = float(np.nanmax(self.maxima))
        self.whole = bool(summary.whole[columns].all())
        self.share_of_zeros = summary.zeros[columns].mean() / table.values.shape[0]
        self.is_image = survey.is_image

    @property
    def is_small_valued(self) -> bool:
        """Whether every value is in the range that states and pixels are written in."""
        return self.minimum >= -1 and self.maximum <= 255

    @cached_property
    def levels(self) -> list[float]:
        """The few small whole numbers that the columns hold between them. Empty if they hold anything else."""
        if not (self.whole and self.is_small_valued):
            return []
        are_counts = self.share_of_zeros > 0.75 and self.maximum <= 3 * FEW_LEVELS
        limit = 3 * FEW_LEVELS if are_counts else FEW_LEVELS  # counts have a long tail
        return statistics.distinct_values(self.survey.table.values, self.columns, limit) or []
