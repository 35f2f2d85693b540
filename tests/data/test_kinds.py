import numpy as np
import pytest

from hypnic.data import table as tables
from hypnic.data.columns.coding import from_units, to_units
from hypnic.data.columns.transform import fit, profile
from hypnic.data.table import Table
from hypnic.errors import InvalidData

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(0, 256, (200, 64)) * (RANDOM.random((200, 64)) < 0.3)
PIXELS[:, 0], PIXELS[:, 1] = 0, PIXELS[:, 1] > 100


def fitted(values, names=None, **fields):
    values = np.array(values, np.float32)
    return fit(profile(Table(values.reshape(len(values), -1), values.shape[1:], names, **fields)))


def in_a_table(column, **fields):
    return fitted(np.c_[column, np.linspace(-5, 5, len(column))], ("this", "other"), **fields)


@pytest.mark.parametrize(
    ("values", "names", "run"),
    [
        (PIXELS, None, {"kind": "intensity", "low": 0, "high": 255}),
        (PIXELS, [f"pixel{n}" for n in range(64)], {"kind": "intensity", "high": 255}),
        (PIXELS // 15, None, {"kind": "intensity", "high": 17}),
        (PIXELS / 255, None, {"kind": "intensity", "high": 1}),
        (PIXELS.reshape(-1, 8, 8) / 128 - 1, None, {"kind": "intensity", "low": -1, "high": 1}),
        (np.where(PIXELS == 7, np.nan, PIXELS), None, {"kind": "intensity", "high": 255}),
        (RANDOM.poisson(0.1, (200, 64)), None, {"kind": "categorical"}),
        (RANDOM.binomial(2, 0.05, (200, 64)), None, {"kind": "categorical", "values": [0, 1, 2]}),
        (RANDOM.integers(90, 256, (200, 64)), None, {"kind": "intensity", "high": 255}),
        (PIXELS > 250, None, {"kind": "binary", "values": [0, 1]}),
        (np.sign(PIXELS - 0.5), None, {"kind": "binary", "values": [-1, 1]}),
        (PIXELS % 3, None, {"kind": "categorical", "values": [0, 1, 2]}),
    ],
)
def test_columns_of_one_sort_share_one_entry(values, names, run):
    (found,) = fitted(values, names).kinds
    assert found.model_dump().items() >= (run | {"count": 64}).items()


@pytest.mark.parametrize(
    "values",
    [RANDOM.normal(size=(200, 20)), RANDOM.normal(100, 15, (200, 20)).round(), RANDOM.random((200, 20)) / 1000],
)
def test_measurements_are_ordered_or_standardised_whatever_their_scale(values):
    assert len(fitted(values).ordered_spans) == 20
    transform = fitted(values, kinds=dict.fromkeys(range(20), "gaussian"))
    units = to_units(transform, values)
    assert transform.gaussian == 20
    np.testing.assert_allclose([units.mean(0), units.std(0) - 1], 0, atol=1e-4)


@pytest.mark.parametrize(
    ("column", "kind", "values"),
    [
        ([0, 1], "binary", [0, 1]),
        ([0, 1, np.nan], "categorical", [0, 1]),
        ([0, 0], "binary", [0, 1]),
        ([-1, 1], "binary", [-1, 1]),
        ([1, 2] * 10, "categorical", [1, 2]),
        ([2007, 2008, 2009] * 10, "categorical", [2007, 2008, 2009]),
        ([0, 1, 2] * 10 + [6], "gaussian", None),
        ([0.1, 0.5, 0.9] * 10, "gaussian", None),
        ([0.1, 0.5, 0.9] * 100, "ordered", None),
        ([0.1, 0.5, np.nan], "ordered", None),
    ],
)
def test_each_column_of_a_table_has_its_own_kind(column, kind, values):
    run = in_a_table(column).kinds[0]
    assert (run.kind, getattr(run, "values", None)) == (kind, values)


@pytest.mark.parametrize("values", [RANDOM.integers(0, 101, (500, 5)), RANDOM.random((500, 20))])
def test_marks_and_fractions_are_no_pixels(values):
    assert len(fitted(values, [f"exam{n}" for n in range(values.shape[1])]).ordered_spans) == values.shape[1]


@pytest.mark.parametrize("names", [None, ["digit", *(f"pixel{n}" for n in range(64))]])
def test_a_column_beside_pixels_is_no_pixel_and_leaves_them_their_kind(names):
    kinds = fitted(np.c_[np.arange(200) % 10, PIXELS], names).kinds
    assert [(run.kind, run.count) for run in kinds] == [("categorical", 1), ("intensity", 64)]


def test_a_kind_may_be_asked_for_if_it_fits():
    assert in_a_table([0.1, 0.5, 7] * 10, kinds={0: "categorical"}).kinds[0].values == [0.1, 0.5, 7]
    assert in_a_table([0, 1, 1], kinds={0: "gaussian"}).gaussian == 2
    assert [run.count for run in fitted(PIXELS, kinds={63: "gaussian"}).kinds] == [63, 1]
    with pytest.raises(InvalidData, match="'this' is not binary"):
        in_a_table([1, 2, 3], kinds={0: "binary"})


@pytest.mark.parametrize(
    "column",
    [[42.5] * 4, [39.1, 40.25, -3], [3750, 3800, 10**7], [1.001e-9, 3e-9, 2e-9], RANDOM.lognormal(9, 2, 500).round()],
    ids=["constant", "decimals", "whole", "tiny", "skewed"],
)
def test_a_gaussian_column_comes_back_as_it_was_written(column):
    rows = np.c_[column, np.zeros(len(column))]
    transform = in_a_table(column, kinds={0: "gaussian"})
    expected = np.clip(column, *transform.kinds[0].value_range)
    np.testing.assert_allclose(from_units(transform, to_units(transform, rows))[:, 0], expected, rtol=1e-6)


def test_a_long_tail_is_bent_in():
    incomes = RANDOM.lognormal(9, 2, 2000)
    transform = in_a_table(incomes, kinds={0: "gaussian"})
    assert np.abs(to_units(transform, np.c_[incomes, incomes])[:, 0]).max() < 5


@pytest.mark.parametrize("kind", ["ordered", "gaussian"])
def test_the_size_of_a_block_changes_nothing(monkeypatch, kind):
    values = np.c_[RANDOM.lognormal(0, 2, 300).round(2), RANDOM.integers(3, size=300), RANDOM.normal(1e5, 1, 300)]
    values[:50, 2] = np.nan
    kinds = dict.fromkeys([0, 2], kind)
    whole = fitted(values, kinds=kinds)
    monkeypatch.setattr(tables, "BLOCK_CELLS", 20)
    assert fitted(values, kinds=kinds) == whole
