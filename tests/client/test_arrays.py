import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pyarrow import parquet
from scipy import sparse

from hypnic.client.arrays import as_batch, as_file, as_json, as_table
from hypnic.errors import InvalidData
from tests.deployments import npy

WORDS = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=4)
RECORD = st.fixed_dictionaries({"word": st.none() | WORDS, "number": st.none() | st.integers(-(2**53), 2**53)})


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(RECORD, max_size=5))
def test_every_form_of_a_table_keeps_its_names_cells_and_gaps(records):
    records = [{"word": "007", "number": 7}, *records]
    columns = {name: [record[name] for record in records] for name in ("word", "number")}
    frame = pd.DataFrame(columns, index=range(9, 9 + len(records)))
    present = [{name: cell for name, cell in record.items() if cell is not None} for record in records]
    typed = frame.astype({"word": "category", "number": "Int64"})
    for form in (records, present, columns, frame, frame.convert_dtypes(), typed, frame.to_records(index=False)):
        assert parquet.read_table(as_file(form)).to_pydict() == columns


@settings(derandomize=True, max_examples=40, deadline=None)
@given(arrays(st.sampled_from(["?", "u1", ">i4", "f2", "f8"]), array_shapes(min_side=0)), st.integers(1, 300))
def test_an_array_is_read_in_pieces_as_numpy_would_save_it(array, size):
    file = as_file(array.T)
    assert b"".join(iter(lambda: file.read(size), b"")) == npy(array.T.copy())
    assert file.tell() == file.seek(0, os.SEEK_END)


def test_one_row_of_a_frame_keeps_its_names():
    frame = pd.DataFrame({2021: [1.5, 2.5], 2019: [3.5, 4.5]})
    assert as_json(as_batch(frame.iloc[1])) == [{"2021": 2.5, "2019": 4.5}]


@pytest.mark.parametrize(
    "rows",
    [
        [[1, None], [0, 2]],
        pd.DataFrame([[1, None], [0, 2]], dtype="Int64"),
        np.ma.masked_equal([[1, 9], [0, 2]], 9),
        sparse.csr_array([[1, np.nan], [0, 2]]),
    ],
    ids=["lists", "frame", "masked", "sparse"],
)
def test_numbers_with_no_names_are_an_array_with_nan_for_a_gap(rows):
    np.testing.assert_array_equal(np.load(as_file(rows)), [[1, np.nan], [0, 2]])


def test_an_array_is_not_copied():
    assert as_table(rows := np.zeros((2, 3), np.uint8)) is rows


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[1, 2], [3]], "differ in length"),
        ({"a": [1, 2], "b": [3]}, "one cell for every row"),
        ({}, "one or more columns"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "same name"),
        ({"a": [1, "x"]}, "'a' must hold"),
        (b"1,2", "not bytes"),
    ],
    ids=["ragged", "uneven columns", "no columns", "one name twice", "mixed column", "bytes"],
)
def test_what_is_no_table_is_refused(rows, cause):
    with pytest.raises(InvalidData, match=cause):
        as_table(rows)
