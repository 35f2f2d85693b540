"""A table's columns are encoded and drawn back as a perfect model would, and compared with what went in."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pydantic import ValidationError
from scipy.stats import ks_2samp

from hypnic.data.columns.coding import dataset_units, filled, from_units, log_jacobian, to_units, unseen_cells
from hypnic.data.columns.transform import fit, profile
from hypnic.data.table import Table
from hypnic.spec.column_base import MIN_ROWS, POOLED
from hypnic.spec.columns import Ordered
from hypnic.spec.transform import Transform
from tests.data.files import read

SHAPES = {
    "bell": lambda random, rows: random.normal(-3, 40, rows).round(3),
    "long tail": lambda random, rows: random.lognormal(10, 1.5, rows).round(2),
    "zeros": lambda random, rows: random.exponential(900, rows).round(2) * (random.random(rows) < 0.3),
    "cap": lambda random, rows: random.normal(4000, 1000, rows).round(2).clip(max=5000),
    "humps": lambda random, rows: (random.normal(0, 1, rows) + random.choice([10, 500, 9000], rows)).round(4),
    "coordinates": lambda random, rows: random.normal(151.2, 0.001, rows).round(7),
    "long integers": lambda random, rows: random.integers(4 * 10**12, 4 * 10**12 + 10**7, rows).astype(float),
    "every digit": lambda random, rows: random.normal(size=rows),
    "tiny": lambda random, rows: 10 ** random.uniform(-30, 0, rows),
}
shapes = pytest.mark.parametrize("shape", SHAPES)


def learned(column, kind="ordered"):
    """Return a one-column table's transform and units."""
    table = Table(np.array(column, np.float64)[:, None], (1,), ("x",), kinds={0: kind})
    return coded(table)


def coded(table):
    data = profile(table)
    transform = Transform.model_validate_json(fit(data).model_dump_json())
    return transform, dataset_units(transform, data, table.values)[0].astype(np.float32)


def redrawn(column, copies=1):
    transform, units = learned(column)
    return from_units(transform, np.tile(units, (copies, 1)), seed=0)[:, 0]


def rare_values(column):
    values, counts = np.unique(column, return_counts=True)
    return values[counts < MIN_ROWS]


@shapes
def test_a_column_comes_out_as_it_went_in(shape):
    column = SHAPES[shape](np.random.default_rng(0), 5000)
    assert ks_2samp(redrawn(column, 4), column).statistic < 0.01


@shapes
@pytest.mark.parametrize("rows", [1, 3, 12, 25, 300, 5000])
def test_no_rare_value_is_kept(shape, rows):
    column = SHAPES[shape](np.random.default_rng(rows), rows)
    spec = learned(column)[0].kinds[0]
    secrets = set(rare_values(column)) - {0}
    assert not secrets & {*spec.cuts, *spec.common, *spec.knots}


@pytest.mark.parametrize("shape", ["bell", "long tail", "zeros", "humps", "long integers"])
@pytest.mark.parametrize("rows", [12, 40, 2000])
def test_no_rare_value_is_piled_on(shape, rows):
    column = SHAPES[shape](np.random.default_rng(1), rows)
    samples = redrawn(column, 20_000 // rows)
    hits = samples[np.isin(samples, rare_values(column)) & (samples != 0)]
    assert np.unique(hits, return_counts=True)[1].max(initial=0) <= 6


def test_piles_gaps_caps_and_tails_survive():
    random = np.random.default_rng(2)
    zeros, cap, humps = (SHAPES[shape](random, 4000) for shape in ("zeros", "cap", "humps"))
    assert (redrawn(zeros) == 0).mean() == pytest.approx((zeros == 0).mean(), abs=0.001)
    assert np.quantile(redrawn(zeros, 10), 0.99) == pytest.approx(np.quantile(zeros, 0.99), rel=0.05)
    assert (redrawn(cap) == 5000).mean() == pytest.approx((cap == 5000).mean(), abs=0.001)
    assert redrawn(cap).max() == 5000
    assert np.abs(redrawn(humps, 5)[:, None] - [10, 500, 9000]).min(1).max() < 5


@pytest.mark.parametrize("count", [12, 300])
def test_a_list_of_prices_gives_only_its_prices_at_their_shares(count):
    random = np.random.default_rng(3)
    prices = np.sort(random.choice(100_000, count, replace=False)) / 100
    column = prices.repeat(random.integers(MIN_ROWS, 60, count))
    values, counts = np.unique(redrawn(column, 50), return_counts=True)
    assert values.tolist() == prices.tolist()
    np.testing.assert_allclose(counts / 50, np.unique(column, return_counts=True)[1], rtol=0.2)


@pytest.mark.parametrize(("step", "decimals"), [(1e-7, 7), (0.01, 2), (0.25, 2), (1, 0), (500, 0)])
def test_samples_have_the_files_precision(step, decimals):
    column = (np.random.default_rng(4).integers(10**9, 10**9 + 10**5, 1000) * step).round(decimals)
    table = read("x\n" + "".join(f"{value:.{decimals}f}\n" for value in column))
    assert table.values[:, 0].tolist() == column.tolist()
    samples = from_units(*coded(table), seed=0)[:, 0]
    assert samples.tolist() == (np.rint(samples / step) * step).round(decimals).tolist()
    assert len(set(samples)) > 950


def test_float32_keeps_its_own_few_decimals():
    values = np.random.default_rng(5).choice([0.1, 0.7, 12.3], (300, 1)).astype(np.float32)
    assert set(from_units(*coded(Table(values, (1,))), seed=0)[:, 0]) == {0.1, 0.7, 12.3}


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    arrays(np.float64, st.integers(1, 60), elements=st.floats(-1e30, 1e30) | st.integers(-30, 30).map(float)),
    st.integers(1, 12),
)
def test_any_column_fits_and_a_sample_stays_in_its_bin(values, repeats):
    column = values.repeat(np.arange(len(values)) % repeats + 1)
    transform, units = learned(column)
    assert (units.sum(1) == 1).all()
    assert units.sum(0).min() >= min(MIN_ROWS, len(column))
    assert np.isfinite(log_jacobian(transform, units)).all()
    assert np.array_equal(to_units(transform, from_units(transform, units, seed=1)), units)


def test_a_rows_draw_depends_only_on_the_seed_and_its_position():
    values = np.random.default_rng(6).normal(size=(200, 3))
    transform, units = coded(Table(values, (3,), ("a", "b", "c")))
    whole = from_units(transform, units, seed=7)
    assert np.array_equal(from_units(transform, units[:1], seed=7), whole[:1])
    assert np.array_equal(from_units(transform, units[50:], seed=7, first_row=50), whole[50:])
    assert not (from_units(transform, units, seed=8) == whole).any()


def test_the_likelihood_is_a_density_on_the_users_scale():
    column = np.random.default_rng(7).normal(50, 4, 20_000).round(3)
    transform, units = learned(column)
    log_densities = units @ np.log(units.mean(0)) + log_jacobian(transform, units)
    assert log_densities.mean() == pytest.approx(-np.log(4 * np.sqrt(2 * np.pi * np.e)), abs=0.02)


def test_a_spec_stays_small_however_many_rows_there_are():
    column = np.random.default_rng(8).normal(0, 3000, 300_000).round()
    assert len(learned(column)[0].model_dump_json()) < 20_000


@pytest.mark.parametrize(
    "damage", [{"cuts": [5, 2]}, {"cuts": [100]}, {"common_rows": []}, {"rows_between": [0]}, {"knots": [1, np.inf]}]
)
def test_a_damaged_spec_is_refused(damage):
    whole = {"cuts": [0.5], "common": [0], "common_rows": [10], "knots": [0.5, 9.5], "rows_between": [20]}
    assert Ordered(**whole, decimals=0).bins == 2
    with pytest.raises(ValidationError):
        Ordered(**whole | damage, decimals=0)


def staff():
    random = np.random.default_rng(9)
    lines = ["salary,team,remote,insured,owner,floor"]
    for row in range(400):
        salary = "" if row % 4 == 0 else f"{random.lognormal(10, 0.5):.2f}"
        team = {0: "astronauts", 1: "divers"}.get(row, ["sales", "legal", ""][row % 3])
        owner = "Ada Okafor" if row == 5 else "nobody"
        lines.append(f"{salary},{team},{['yes', 'no', '', 'no'][row % 4]},{['1', '0', ''][row % 3]},{owner},{row % 3}")
    return read("\n".join(lines), kinds=["floor:categorical"])


def test_blanks_come_back_where_they_were():
    table = staff()
    transform, units = coded(table)
    assert not np.isnan(units).any()
    assert np.array_equal(np.equal(from_units(transform, units, seed=0), None), np.isnan(table.values))
    (bins,) = transform.ordered_spans
    assert (bins.stop, units[:, bins].sum()) == (transform.units - 1, 300)


def test_in_a_request_a_null_is_unknown_and_is_never_filled_with_the_blank():
    transform, units = coded(staff())
    assert np.isnan(to_units(transform, [{}])).all()
    assert not np.equal(filled(transform, [{}], units), None).any()


def test_sequences_genotypes_and_images_keep_their_gaps_and_rare_letters():
    random = np.random.default_rng(10)
    genotypes = random.choice([0, 1, 2, np.nan], (200, 20), p=[0.6, 0.38, 0.01, 0.01])
    images = np.where(random.random((200, 16)) < 0.01, np.nan, random.normal(0, 5, (200, 16)))
    sequences = read(">a\nACX\n>b\nWCD\n>c\nACD\n")
    for table in Table(genotypes, (20,)), Table(images, (4, 4)), sequences:
        transform, units = coded(table)
        assert np.isnan(units).any()
        assert POOLED not in transform.model_dump_json()


def test_rare_categories_are_pooled_and_come_back_as_they_came():
    transform, units = coded(staff())
    assert [spec.values for spec in transform.kinds[1:5:3]] == [["legal", "sales", POOLED], ["nobody", POOLED]]
    assert not any(secret in transform.model_dump_json() for secret in ("astronauts", "divers", "Okafor"))
    assert from_units(transform, units[:3], seed=0)[:, 1].tolist() == [POOLED, POOLED, None]

    rows = [{"team": "divers", "owner": "Ada Okafor"}, {"team": POOLED, "owner": POOLED}]
    assert np.array_equal(*to_units(transform, rows), equal_nan=True)
    assert filled(transform, rows, units[:2])[:, [1, 4]].tolist() == [["divers", "Ada Okafor"], [POOLED, POOLED]]


def test_an_unseen_value_is_unknown_marked_and_returned_untouched():
    transform, units = coded(staff())
    row = {"remote": "sometimes", "floor": 7}
    assert np.isnan(to_units(transform, [row])).all()
    assert unseen_cells(transform, [row]).tolist() == [[False, False, True, False, False, True]]
    assert filled(transform, [row], units[:1])[0, [2, 5]].tolist() == ["sometimes", 7]


def test_an_intensity_past_the_scale_is_unknown_in_a_request_and_in_a_data_set():
    transform, _ = learned([0, 16], "intensity")
    later = Table(np.uint8([[8], [17]]), (1,), ("x",))
    np.testing.assert_array_equal(to_units(transform, later.values), [[0.5], [np.nan]])
    assert unseen_cells(transform, later.values).tolist() == [[False], [True]]
    np.testing.assert_array_equal(dataset_units(transform, profile(later), later.values)[0], [[8], [np.nan]])


@pytest.mark.parametrize("kind", ["gaussian", "intensity"])
def test_other_kinds_keep_no_extreme(kind):
    column = np.random.default_rng(11).normal(0, 9000, 60).round(2)
    spec = json.loads(learned(column, kind)[0].model_dump_json())["kinds"][0]
    assert not set(column) & set(spec.values())


@pytest.mark.parametrize("knee", [None, 5])
def test_a_gaussian_column_with_its_exact_extremes_piles_no_samples_on_them(knee):
    scale = {"mean": 4, "deviation": 1} if knee else {"mean": 200, "deviation": 150}
    spec = {"kind": "gaussian", "minimum": 23.17, "maximum": 412.59, "decimals": 2, "knee": knee} | scale
    layout = {"columns": 1, "row_shape": [1], "column_names": None, "classes": [], "whole_numbers": False}
    transform = Transform(**layout, kinds=[spec])
    units = np.random.default_rng(12).normal(size=(5000, 1))
    values, counts = np.unique(from_units(transform, units, seed=0), return_counts=True)
    assert 23.17 < values[0] < values[-1] < 412.59
    assert counts.max() < 10
    assert not np.isin(from_units(transform, units), [23.17, 412.59]).any()


@pytest.mark.parametrize("column", [[73512.25], [73512.25] * 5, [73512.25, 41230.75], [0] * 49 + [73512.25]])
def test_a_few_rows_cannot_be_worked_out_from_a_gaussian_column(column):
    transform, units = learned(column, "gaussian")
    spec = transform.kinds[0]
    guesses = [spec.minimum, spec.maximum, spec.mean, spec.mean * len(column), spec.mean + spec.deviation]
    guesses += [spec.knee or 0, *from_units(transform, 0 * units).ravel()]
    assert np.abs(np.array(guesses) - 73512.25).min() > 50


@pytest.mark.parametrize(
    "spec",
    [
        {
            "kind": "ordered",
            "count": 2,
            "cuts": [],
            "common": [1],
            "common_rows": [10],
            "knots": [],
            "rows_between": [],
            "decimals": 0,
        },
        {"kind": "binary", "count": 2, "values": ["a", "b"], "rare": [0]},
        {"kind": "binary", "count": 2, "values": ["a", "b"], "rare": [2]},
    ],
)
def test_a_transform_cannot_multiply_its_bins_or_change_its_units_when_shared(spec):
    with pytest.raises(ValidationError, match=r"own entry|`rare`"):
        Transform(columns=2, row_shape=[2], column_names=None, classes=[], whole_numbers=False, kinds=[spec])


def test_no_cut_is_a_value_even_where_they_are_finer_than_the_grid():
    column = 10 ** np.random.default_rng(13).uniform(-250, 0, 2000)
    assert not set(column) & set(learned(column)[0].kinds[0].cuts)
