import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from hypnic.data.columns.coding import to_units
from hypnic.data.columns.transform import check_dataset, fit, label_position, profile
from hypnic.data.table import Table
from hypnic.errors import Mismatch


def described(values, **fields):
    values = np.array(values, np.float32, ndmin=2)
    return profile(Table(values, values.shape[1:], **fields))


def fitted(values, **fields):
    return fit(described(values, **fields))


def on_one_scale(values):
    return fitted(values, kinds={0: "intensity", 1: "intensity"})


@pytest.mark.parametrize(
    ("values", "scale"),
    [([0, 0], (0, 1)), ([0.2, 0.7], (0, 1)), ([0, 253], (0, 255)), ([3, 16], (0, 16)), ([-1, 1], (-1, 1))],
)
def test_intensities_share_one_scale(values, scale):
    assert (on_one_scale(values).low, on_one_scale(values).high) == scale


@pytest.mark.parametrize(
    ("training", "new"),
    [([0, 253], [255, 0]), ([0, 255], [0, 0]), ([0, 255], [0, 1]), ([0, 0.7], [1, 0.5])],
)
def test_good_rows_are_not_refused(training, new):
    transform = on_one_scale(training)
    np.testing.assert_allclose(to_units(transform, [new]), np.array([new]) / transform.high)


@pytest.mark.parametrize(
    ("training", "new"),
    [([0, 1], [0, 255]), ([0, 1], [0, 2]), ([0, 1], [-1, 1]), ([0, 16], [0, 255]), ([0, 255], [0.5, 1])],
)
def test_rows_on_another_scale_are_refused(training, new):
    with pytest.raises(Mismatch, match="training data's units"):
        to_units(on_one_scale(training), [new])


@settings(derandomize=True, deadline=None)
@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1e6, 1e6, width=32)))
def test_a_model_accepts_each_row_that_it_was_trained_on(values):
    transform = fitted(values)
    check_dataset(transform, described(values))
    for row in values:
        assert np.isfinite(to_units(transform, [row])).all()


def test_a_data_set_of_0_and_1_does_not_fit_a_model_of_0_to_255():
    for training in ([0, 255], [0.5, 254.5]):
        with pytest.raises(Mismatch, match="fractions of 1"):
            check_dataset(on_one_scale(training), described([0, 1]))


def test_many_small_fractions_do_not_fit_a_model_of_0_to_255():
    with pytest.raises(Mismatch, match="fractions of 1"):
        to_units(on_one_scale([0, 255]), [[0.1, 0.4]] * 10)


def test_density_is_the_share_of_the_rarer_value():
    assert described([[1, 1], [0, 1], [0, 1], [np.nan, 1], [0, 1]]).density == 0.125
    assert (described([[-1], [1], [1], [1]]).density, described([[0, 2.5]]).density) == (0.25, None)


def test_a_missing_column_is_named():
    with pytest.raises(Mismatch, match="column 'b'"):
        check_dataset(fitted([0, 1], column_names=("a", "b")), described([0, 1], column_names=("a", "c")))


def test_a_label_may_be_spelt_as_a_number_or_as_text():
    transform = fitted([0, 1], classes=(3, 7))
    assert [label_position(transform, label) for label in (7, 7.0, "7")] == [1, 1, 1]
