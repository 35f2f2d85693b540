import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hypnic.client.arrays import as_array
from hypnic.errors import InvalidData

WORDS = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=4)
RECORD = st.fixed_dictionaries({"word": st.none() | WORDS, "number": st.none() | st.integers(-(2**53), 2**53)})


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(RECORD, max_size=5))
def test_every_form_of_a_table_keeps_its_names_cells_and_gaps(records):
    records = [{"word": "007", "number": 7}, *records]
    columns = {name: [record[name] for record in records] for name in ("word", "number")}
    frame = pd.DataFrame(columns, index=range(9, 9 + len(records)))
    sparse = [{name: cell for name, cell in record.items() if cell is not None} for record in records]
    typed = frame.astype({"word": "category", "number": "Int64"})
    for form in (records, sparse, columns, frame, frame.convert_dtypes(), typed, frame.to_records(index=False)):
        table = as_array(form)
        assert table.dtype.names == ("word", "number")
        assert table["word"].tolist() == [word or "" for word in columns["word"]]
        np.testing.assert_array_equal(table["number"], np.array(columns["number"], float))


def test_a_frame_with_no_names_is_a_plain_array():
    np.testing.assert_array_equal(as_array(pd.DataFrame(np.eye(3))), np.eye(3))


def test_an_array_is_not_copied():
    assert as_array(rows := np.zeros((2, 3), np.uint8)) is rows


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[1, 2], [3]], "differ in length"),
        ({"a": [1, 2], "b": [3]}, "one cell for every row"),
        ({}, "one or more columns"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "same name"),
    ],
    ids=["ragged", "uneven columns", "no columns", "one name twice"],
)
def test_what_is_no_table_is_refused(rows, cause):
    with pytest.raises(InvalidData, match=cause):
        as_array(rows)
