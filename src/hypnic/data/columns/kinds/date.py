"""Columns of dates and times. Each is a few columns of ordered bins, its parts, which `AmountKind` converts."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.date_fitting import find_followed, fit_dates
from hypnic.data.columns.date_parts import from_parts, to_parts
from hypnic.data.columns.kinds.amount import AmountKind, parse_column, spell_column
from hypnic.data.columns.kinds.base import ColumnKind, DecodeOptions, Units
from hypnic.data.notation.dates import DAY, read_dates, spell_dates
from hypnic.data.notation.remarks import FIRST_CELL, without_remarks
from hypnic.data.profiling.bins import bin_count
from hypnic.data.profiling.statistics import Floats, whole_columns
from hypnic.data.profiling.survey import Survey
from hypnic.data.spelling import shown
from hypnic.data.table import Label
from hypnic.errors import InvalidData, Mismatch
from hypnic.spec.column_base import ColumnSpec
from hypnic.spec.columns import Date, earliest_first
from hypnic.spec.layout import Profile
from hypnic.spec.notation import DateNotation
from hypnic.spec.transform import Placement, Transform

GOLDEN_RATIO = (1 + 5**0.5) / 2


class DateKind(ColumnKind[Date]):
    needs_float64 = True

    @classmethod
    def fit(cls, survey: Survey, columns: list[int]) -> list[Date]:
        table = survey.table
        notations = {column: each for column, each in table.notations.items() if isinstance(each, DateNotation)}
        for column in set(columns) - set(notations):
            raise InvalidData(f"{survey.name_of(column)} holds no dates. Write them as 2024-01-31 is.")
        cells = {
            column: values.astype(np.float64)
            for column, values in zip(columns, whole_columns(table.values, columns), strict=True)
        }
        followed = find_followed(cells, notations)
        bins = bin_count(*table.values.shape)
        specs = []
        for column in columns:
            follows = followed.get(column)
            earlier = None if follows is None else cells[follows]
            words = table.remarks.get(column, ())
            specs.append(
                fit_dates(cells[column], notations[column], words, bins, follows, earlier, table.min_category_rows)
            )
        return specs

    @classmethod
    def check_dataset(cls, transform: Transform, column: int, spec: Date, found: ColumnSpec, data: Profile) -> None:
        if not isinstance(found, Date) or found.notation.has_day != spec.notation.has_day:
            expected = "dates" if spec.notation.has_day else "times"
            raise Mismatch(f"The model takes {expected} in {transform.name_of(column)}, and the data set has none.")

    def __init__(self, transform: Transform, placements: Sequence[Placement[Date]]) -> None:
        super().__init__(transform, placements)
        self._specs = dict(zip(self.columns.tolist(), self.column_specs(), strict=True))
        self._earliest_first = earliest_first(self._specs)
        # Where each column's parts and units start, among this kind's.
        self._first_part = {}
        self._first_unit = {}
        parts: list[Any] = []
        for column, spec in self._specs.items():
            self._first_part[column] = len(parts)
            self._first_unit[column] = sum(part.group_size for part in parts)
            parts += spec.parts
        of_parts = Transform.model_construct(kinds=parts)
        self._parts = AmountKind(of_parts, list(of_parts.placements()))  # type: ignore[arg-type]

    def parse(self, rows: NDArray[np.object_], unlisted_words: list[Any]) -> None:
        for column, spec in self._specs.items():
            rows[:, column] = [self._as_text(value, column) for value in rows[:, column]]
            read = partial(read_dates, notation=spec.notation)
            expected = "a date" if spec.notation.has_day else "a time"
            parse_column(self.transform, rows, column, read, spec.when.remarks, unlisted_words, expected)

    def unseen(self, cells: NDArray[Any]) -> NDArray[np.bool_]:
        return cells[:, self.columns] <= -FIRST_CELL

    def encode(self, cells: NDArray[Any], units: Units, *, from_dataset: bool) -> None:
        own_units = units[:, self.units]
        parts = []
        for column, spec in self._specs.items():
            earlier = without_remarks(cells[:, spec.follows].astype(np.float64)) if spec.is_distance else 0
            parts += to_parts(spec, cells[:, column].astype(np.float64), earlier)
        self._parts.encode(np.stack(parts, 1), own_units, from_dataset=from_dataset)
        for column, spec in self._specs.items():
            has_no_distance = np.isnan(parts[self._first_part[column]]) & ~np.isnan(cells[:, column])
            start = self._first_unit[column]
            own_units[has_no_distance, start : start + spec.when.group_size] = np.nan

    def decode(self, units: NDArray[Any], cells: NDArray[Any], options: DecodeOptions) -> None:
        own_units = units[:, self.units]
        parts = np.empty((len(units), len(self._parts.columns)))
        self._parts.decode(own_units, parts, options._replace(stream=Date.rank))
        given = np.broadcast_to(np.nan if options.given is None else options.given, cells.shape)
        latest, exact = self._limits_from_later_dates(given, parts)

        for column in self._earliest_first:
            spec = self._specs[column]
            start = self._first_part[column]
            when = parts[:, start]
            # A mean of the days of the week is no day to move to.
            weekday = parts[:, start + 1] if spec.weekday and options.seed is not None else None
            time = np.zeros(len(units))
            if spec.time:
                time = np.nan_to_num(parts[:, start + len(spec.parts) - 1], nan=float(np.median(spec.time.value_range)))

            earlier = np.full(len(units), np.nan) if spec.follows is None else without_remarks(cells[:, spec.follows])
            origin = np.where(np.isnan(earlier), self._any_date(column, own_units), earlier) if spec.is_distance else 0
            seconds = from_parts(spec, without_remarks(when), weekday, time, origin)
            if spec.step == "day":
                seconds = np.where(np.isnan(exact[column]), seconds, exact[column] // DAY * DAY + seconds % DAY)
            seconds = np.where(np.isnan(exact[column]) | (spec.step == "day"), seconds, exact[column])
            floor = earlier if spec.notation.has_time else earlier // DAY * DAY
            seconds = np.fmin(np.fmax(seconds, floor), latest[column])
            drawn = np.where(np.abs(when) < FIRST_CELL, seconds, when)
            cells[:, column] = np.where(np.isnan(given[:, column]), drawn, given[:, column])

    def spell(self, cells: NDArray[Any], rows: NDArray[np.object_]) -> None:
        for column, spec in self._specs.items():
            spell = partial(spell_dates, notation=spec.notation)
            rows[:, column] = spell_column(cells[:, column], spell, spec.when.remarks)

    def log_jacobian(self, units: NDArray[Any]) -> NDArray[np.float64]:
        return self._parts.log_jacobian(units[:, self.units])

    def unit_labels(self, spec: Date) -> Sequence[Label | None]:
        names = [f"{spec.step}s", *["weekday"] * bool(spec.weekday), *["time"] * bool(spec.time)]
        parts = zip(names, spec.parts, strict=True)
        return [f"{name}: {label}" for name, part in parts for label in self._parts.unit_labels(part)]

    def _limits_from_later_dates(self, given: Floats, parts: Floats) -> tuple[dict[int, Floats], dict[int, Floats]]:
        """Return the latest that each date can be, and the date that a known later one and its distance make it."""
        latest = {column: np.full(len(given), np.nan) for column in self._specs}
        exact = dict(latest)
        for column in reversed(self._earliest_first):
            spec = self._specs[column]
            if spec.follows is None:
                continue
            known = without_remarks(given[:, column])
            bound = np.where(np.isnan(known), latest[column], known + (0 if spec.notation.has_time else DAY - 1))
            latest[spec.follows] = np.fmin(latest[spec.follows], bound)
            if spec.is_distance:
                step = spec.tick if spec.step == "tick" else DAY
                distance = without_remarks(parts[:, self._first_part[column]]) * step
                anchor = np.where(np.isnan(known), exact[column], known)
                exact[spec.follows] = np.fmin(exact[spec.follows], anchor - distance)
        return latest, exact

    def _any_date(self, column: int, units: NDArray[Any]) -> Floats:
        """Return a date to count a distance from, where the earlier one is blank. It depends on the row alone."""
        spec = self._specs[column]
        while spec.is_distance and spec.follows is not None:
            spec = self._specs[spec.follows]
        marks = ((units > 0.5) @ np.arange(units.shape[1]) ** 2 * GOLDEN_RATIO) % 1
        when = np.rint(np.quantile(spec.when.common + spec.when.knots, marks))
        return from_parts(spec, when, None, np.zeros(len(units)), 0)

    def _as_text(self, value: Any, column: int) -> str | None:
        if value is None or value != value:  # NaN, and pandas' NaT
            return None
        if isinstance(value, list | dict):
            raise InvalidData(f"A row has {shown(value)} in {self.transform.name_of(column)}, which must be a date.")
        return str(value).removesuffix(".0") if isinstance(value, float) else str(value)  # such as 20240131
