import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from hypnic.data.table import Table
from hypnic.data.transform import check_dataset, check_rows, fit, label_position, profile
from hypnic.errors import Mismatch


def described(values, **fields):
    values = np.array(values, np.float32, ndmin=2)
    return profile(Table(values, values.shape[1:], **fields))


def fitted(values, **fields):
    return fit(described(values, **fields))


@pytest.mark.parametrize(
    ("values", "scale"),
    [([0, 0], (0, 1)), ([0.2, 0.7], (0, 1)), ([0, 253], (0, 255)), ([3, 16], (0, 16)), ([-1, 1], (-1, 1))],
)
def test_all_columns_share_one_scale(values, scale):
    assert (fitted(values).low, fitted(values).high) == scale


@pytest.mark.parametrize(
    ("training", "new"),
    [([0, 253], [255, 0]), ([0, 255], [0, 0]), ([0, 255], [0, 1]), ([0, 0.7], [1, 0.5]), ([0, 100], [103, 0])],
)
def test_good_rows_are_not_refused(training, new):
    assert check_rows(fitted(training), [new]).tolist() == [new]


@pytest.mark.parametrize(
    ("training", "new"),
    [([0, 1], [0, 255]), ([0, 1], [0, 2]), ([0, 1], [-1, 1]), ([0, 16], [0, 255]), ([0, 255], [0.5, 1])],
)
def test_rows_on_another_scale_are_refused(training, new):
    with pytest.raises(Mismatch, match="training data's units"):
        check_rows(fitted(training), [new])


@settings(derandomize=True, deadline=None)
@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1e6, 1e6, width=32)))
def test_a_model_accepts_each_row_that_it_was_trained_on(values):
    transform = fitted(values)
    assert transform.low < transform.high
    check_dataset(transform, described(values))
    for row in values:
        np.testing.assert_array_equal(check_rows(transform, [row]), [row])


def test_a_data_set_of_0_and_1_does_not_fit_a_model_of_0_to_255():
    for training in ([0, 255], [0.5, 254.5]):
        with pytest.raises(Mismatch, match="fractions of 1"):
            check_dataset(fitted(training), described([0, 1]))


def test_a_missing_column_is_named():
    with pytest.raises(Mismatch, match="column 'b'"):
        check_dataset(fitted([0, 1], column_names=("a", "b")), described([0, 1], column_names=("a", "c")))


def test_a_label_may_be_spelt_as_a_number_or_as_text():
    transform = fitted([0, 1], classes=(3, 7))
    assert [label_position(transform, label) for label in (7, 7.0, "7")] == [1, 1, 1]
