import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hypnic.data.split import default_fraction, held_out

FRACTIONS = st.floats(0, 0.99)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=200), FRACTIONS, FRACTIONS)
def test_splits_are_stratified_and_nested_and_leave_every_class_to_train_on(labels, one, other):
    labels = np.array(labels)
    small, large = (held_out(len(labels), labels, fraction) for fraction in sorted([one, other]))
    assert not (small & ~large).any()
    for label in set(labels):
        assert abs(large[labels == label].sum() - max(one, other) * (labels == label).sum()) <= 1
        assert not large[labels == label].all()


def test_the_split_never_changes():
    assert np.flatnonzero(held_out(20, None, 0.2)).tolist() == [1, 8, 18, 19]


def test_the_default_is_a_tenth_within_bounds():
    assert [round(default_fraction(rows) * rows) for rows in (199, 200, 60_000)] == [0, 20, 5000]
