import numpy as np
import pytest

from hypnic.data.columns.coding import dataset_units, filled, from_units, log_jacobian, to_units, unit_meanings
from hypnic.data.columns.transform import check_dataset, fit, profile
from hypnic.data.table import Table
from hypnic.errors import InvalidData, Mismatch
from hypnic.spec.transform import Transform

NAN = np.nan
KINDS = {
    "region": {"kind": "categorical", "values": ["east", "north", "west"]},
    "age": {"kind": "gaussian", "minimum": 0, "maximum": 90, "mean": 40, "deviation": 10, "decimals": 0}
    | {"rounded_range": True},
    "smoker": {"kind": "binary", "values": ["no", "yes"]},
    "ink": {"kind": "intensity", "low": 0, "high": 255},
    "spin": {"kind": "binary", "values": [-1, 1]},
    "floor": {"kind": "categorical", "values": [1, 3]},
}


def transform_of(kinds):
    layout = {"columns": len(kinds), "row_shape": [len(kinds)], "column_names": list(kinds), "other_columns": ["id"]}
    return Transform(**layout, kinds=list(kinds.values()), classes=[], whole_numbers=False)


MIXED = transform_of(KINDS)
ROW, UNITS = ["north", 55, "yes", 255, -1, 3], [1, 1, 0, 1.5, 0, 1, 0, 0, 1]


def test_units_are_laid_out_by_kind_and_come_back_in_the_users_order():
    assert (MIXED.units, MIXED.intensities, MIXED.gaussian, MIXED.groups) == (9, 1, 1, (3, 2))
    assert to_units(MIXED, [ROW]).tolist() == [UNITS]
    assert repr(from_units(MIXED, np.float32([UNITS])).tolist()) == "[['north', 55, 'yes', 255.0, -1, 3]]"
    assert unit_meanings(MIXED)[2:6] == [(4, None), (1, None), (0, "east"), (0, "north")]


def test_records_may_come_in_any_order_and_letter_case_with_the_files_other_columns():
    record = {"id": 7, "floor": "3", "spin": -1.0, "ink": 255, "smoker": "YES", "age": 55, "region": "North"}
    assert to_units(MIXED, [record]).tolist() == [UNITS]


def test_a_missing_cell_is_nan_in_all_of_its_units():
    for row in [None, NAN, "yes", "NA", -1, None], {"smoker": "yes", "spin": -1}:
        np.testing.assert_array_equal(to_units(MIXED, [row]), [[NAN, 1, 0, *[NAN] * 6]])


def test_known_cells_come_back_as_they_came():
    rows = filled(MIXED, [{"age": 123456.789}], np.float32([UNITS, UNITS]))
    assert rows.tolist() == [["north", 123456.789, *ROW[2:]]] * 2


def test_a_gap_is_filled_with_one_of_its_columns_values():
    assert filled(MIXED, [{}], np.float32([[1, 0.7, 0.4, *UNITS[3:]]]))[0, [2, 4]].tolist() == ["yes", -1]


def test_the_widest_floats_are_narrowed():
    transform = transform_of({"age": KINDS["age"]})
    assert filled(transform, np.longdouble([[3]]), np.float32([[0]])).dtype == np.float64


def test_a_gaussian_column_takes_any_finite_value_and_answers_within_its_range():
    units = to_units(MIXED, [{"age": 1e300}, {"age": -1e300}])
    assert np.isfinite(units[:, 3]).all()
    assert from_units(MIXED, np.nan_to_num(units))[:, 1].tolist() == [90, 0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"smoker": ["yes"]}, r"\['yes'\] in column 'smoker'"),
        ({"age": "old"}, "'old' in column 'age', which must be a number"),
        ({"age": [1]}, "must be a number"),
        ({"age": 10**400}, "must be a number"),
        ({"age": np.inf}, "infinite"),
        ({"spin": 2}, "2 in column 'spin' is out of range"),
        ({"aeg": 3}, "has 'aeg', and the model's columns are 'region', 'age'"),
        (ROW[1:], "5 columns, and the model takes 6"),
        (3, "not a list"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_row_that_does_not_fit_is_refused_with_the_cause(row, cause):
    with pytest.raises((InvalidData, Mismatch), match=cause):
        to_units(MIXED, [row])


def test_zeros_and_ones_do_not_fit_a_model_of_spins():
    spins, bits = (Table(np.float32([[low, 1, 1]]), (3,)) for low in (-1, 0))
    with pytest.raises(Mismatch, match="all 0 or 1"):
        to_units(fit(profile(spins)), bits.values)
    with pytest.raises(Mismatch, match="all 0 or 1"):
        check_dataset(fit(profile(spins)), profile(bits))


@pytest.mark.parametrize("knee", [None, 3])
def test_the_jacobian_is_the_slope_of_the_coding(knee):
    transform = transform_of({"age": KINDS["age"] | {"knee": knee, "mean": 1, "deviation": 2}})
    below, at, above = to_units(transform, [[19.9], [20], [20.1]])
    np.testing.assert_allclose(np.exp(log_jacobian(transform, at[None])), (above - below) / 0.2, rtol=1e-3)


def test_another_data_set_is_matched_by_name_and_spelling():
    transform = transform_of({name: KINDS[name] for name in ("region", "smoker")})
    words = {0: ("YES",), 2: ("north", "west")}
    table = Table(np.uint8([[0, 9, 1], [0, 9, 0]]), (3,), ("smoker", "extra", "region"), words=words)
    check_dataset(transform, profile(table))
    units, *scale = dataset_units(transform, profile(table), table.values)
    assert (units.tolist(), units.dtype, scale) == ([[1, 0, 0, 1], [1, 0, 1, 0]], np.uint8, [0, 1])
    with pytest.raises(Mismatch, match="'south' in column 'region'"):
        check_dataset(transform, profile(Table(table.values, (3,), table.column_names, words=words | {2: ("south",)})))


def test_data_on_one_scale_is_not_copied():
    table = Table(np.random.default_rng(0).integers(0, 256, (50, 16), np.uint8), (4, 4))
    values, *scale = dataset_units(fit(profile(table)), profile(table), table.values)
    assert values is table.values
    assert scale == [0, 255]
