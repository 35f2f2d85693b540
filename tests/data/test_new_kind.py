"""A kind of column that only this file knows, to show that its two classes and the registry are all that one needs."""

from typing import Literal

import numpy as np
import pytest

from hypnic.data.columns.coding import filled, from_units, to_units, unit_meanings
from hypnic.data.columns.kinds import KINDS
from hypnic.data.columns.kinds.base import ColumnKind
from hypnic.data.columns.recognition import choose_kinds
from hypnic.data.profiling.survey import Survey
from hypnic.spec.column_base import ColumnSpec
from hypnic.spec.columns import AnyColumnSpec
from hypnic.spec.transform import Transform, UnitBlock
from tests.data.files import read


class Decades(ColumnSpec):
    """A year before 2100, as a softmax group with a unit for each decade. It is spelled `1990s`."""

    unit_kind = "softmax"
    rank = 5

    kind: Literal["decades"] = "decades"
    first: int

    @property
    def group_size(self):
        return (2100 - self.first) // 10

    @property
    def is_text(self):
        return True


class DecadesKind(ColumnKind):
    @classmethod
    def recognise(cls, survey, columns):
        return [column for column in columns if 1900 <= survey.summary.minimum[column] < 2100]

    @classmethod
    def fit(cls, survey, columns):
        return [Decades(first=survey.summary.minimum[column] // 10 * 10) for column in columns]

    def parse(self, rows, unlisted_words):
        for column in self.columns:
            rows[:, column] = [value and str(value).removesuffix("s") for value in rows[:, column]]

    def encode(self, cells, units, *, from_dataset):
        for spec, columns, place in self.placements:
            decades = (cells[:, columns, None] - spec.first) // 10
            one_hot = np.where(np.isnan(decades), np.nan, decades == np.arange(spec.group_size))
            units[:, place] = one_hot.reshape(len(cells), -1)

    def decode(self, units, cells, options):
        for spec, columns, place in self.placements:
            cells[:, columns] = spec.first + 10 * units[:, place].reshape(len(units), spec.count, -1).argmax(2)

    def spell(self, cells, rows):
        rows[:, self.columns] = np.char.mod("%ds", cells[:, self.columns])


class WiderTransform(Transform):
    """Stands for adding the spec to `AnyColumnSpec`."""

    kinds: list[AnyColumnSpec | Decades]


@pytest.fixture(autouse=True)
def registered():
    built_in = dict(KINDS)
    KINDS.clear()
    KINDS.update({"decades": DecadesKind} | built_in)
    yield
    del KINDS["decades"]


def fitted(text, **options):
    table = read(text, min_category_rows=1, **options)
    width = table.values.shape[1]
    layout = {"columns": width, "row_shape": [width], "column_names": table.column_names, "classes": []}
    transform = WiderTransform(**layout, kinds=choose_kinds(Survey(table)), whole_numbers=False)
    return WiderTransform.model_validate_json(transform.model_dump_json())


PEOPLE = "born,height,region,smoker\n2071,1.5,north,no\n2085,1.7,east,yes\n2099,1.9,west,no\n"


def test_a_new_kind_is_recognised_and_its_units_join_the_blocks():
    transform = fitted(PEOPLE)
    assert transform.kinds[0] == Decades(first=2070)
    assert transform.unit_blocks == (
        UnitBlock("bernoulli", 1),
        UnitBlock("gaussian", 1),
        UnitBlock("softmax", 6, (3, 3)),
    )
    assert [column for column, _ in unit_meanings(transform)] == [3, 1, 2, 2, 2, 0, 0, 0]


def test_rows_with_a_new_kind_come_back_from_their_units():
    transform = fitted(PEOPLE)
    rows = [["2080s", 1.7, "east", "yes"], ["2070s", 1.5, "west", "no"]]
    units = to_units(transform, rows)
    assert units[:, -3:].tolist() == [[0, 1, 0], [1, 0, 0]]
    assert from_units(transform, units).tolist() == rows
    assert filled(transform, [{"height": 1.62}], units[:1]).tolist() == [["2080s", 1.62, "east", "yes"]]


def test_a_new_kind_can_be_asked_for_or_overruled():
    assert fitted(PEOPLE.replace("2071", "1871"), kinds=["born:decades"]).kinds[0] == Decades(first=1870)
    assert fitted(PEOPLE, kinds=["born:gaussian"]).kinds[0].kind == "gaussian"
