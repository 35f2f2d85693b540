import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hypnic.data.split import default_fraction, held_out

FRACTIONS = st.floats(0, 0.99)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=200), FRACTIONS, FRACTIONS)
def test_splits_have_the_size_asked_for_are_nested_and_leave_every_class_to_train_on(labels, one, other):
    labels = np.array(labels)
    small, large = (held_out(len(labels), labels, fraction) for fraction in sorted([one, other]))
    assert not (small & ~large).any()
    assert set(labels[~large]) == set(labels)
    assert large.sum() == min(round(len(labels) * max(one, other)), len(labels) - len(set(labels)))


def test_splits_are_stratified_even_where_classes_are_too_small_to_give_a_row_each():
    labels = np.repeat([0, 1, 2], [900, 90, 10])
    assert np.bincount(labels[held_out(1000, labels, 0.1)]).tolist() == [90, 9, 1]
    labels = np.arange(300) % 75
    assert len(set(labels[held_out(300, labels, 0.1)])) == 30


def test_the_split_never_changes():
    assert np.flatnonzero(held_out(20, None, 0.2)).tolist() == [1, 8, 18, 19]


def test_the_default_is_a_tenth_within_bounds():
    assert [round(default_fraction(rows) * rows) for rows in (199, 200, 60_000)] == [0, 20, 5000]


def test_rows_with_no_label_are_held_out_in_proportion():
    labels = np.repeat([-1, 0, 1], [800, 100, 100])
    assert np.bincount(labels[held_out(1000, labels, 0.1)] + 1).tolist() == [80, 10, 10]
