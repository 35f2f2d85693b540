import csv as csv_module
import gzip
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from hypnic.data.columns.transform import fit, profile
from hypnic.errors import InvalidData, OverLimit
from tests.data.files import IDX_CODES, csv, idx, npy, npz, parquet, read, spelled

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SAMPLE = np.array([[1.5, 2], [3, 4]])
BINARY = [
    idx(SAMPLE),
    npy(SAMPLE),
    npz(x=SAMPLE, y=["a", "b"]),
    gzip.compress(csv(SAMPLE), mtime=0),
    parquet(pd.DataFrame({"a": ["x", "y"], "b": [1, 2]})),
]
DTYPES = arrays.boolean_dtypes() | arrays.integer_dtypes() | arrays.unsigned_integer_dtypes() | arrays.floating_dtypes()
PIECES = [*',,,\n\n\r" \t;#.-012a\0é>|', "label", "nan", "1e39", "0,1,2", "Unnamed: 0"]


@st.composite
def finite_arrays(draw):
    array = draw(arrays.arrays(DTYPES, arrays.array_shapes(max_dims=4, max_side=3)))
    with np.errstate(all="ignore"):
        array[~np.isfinite(array.astype(np.float32))] = 0
    return np.asfortranarray(array) if draw(st.booleans()) else array


def read_or_refuse(content, column):
    with suppress(InvalidData, OverLimit):
        table = read(content, label_column=column)
        assert table.values.size
        assert not np.isinf(table.values).any()
        fit(profile(table))
        assert table.labels is None or len(set(table.labels)) == len(table.classes)
    with suppress(InvalidData, OverLimit):
        assert len(read(BINARY[0], content).labels) == len(SAMPLE)


@seeded
@given(finite_arrays(), st.sampled_from([bytes, gzip.compress]))
def test_arrays_come_back_from_every_format(array, pack):
    expected = array.reshape(len(array), -1).astype(np.float64)
    header = ",".join(f"c{column}" for column in range(expected.shape[1])) + "\n"
    files = [npy(array), npz(rows=array), parquet(pd.DataFrame(expected)), header.encode() + csv(expected)]
    for content in files + ([idx(array)] if array.dtype.str[1:] in IDX_CODES else []):
        values = read(pack(content)).values
        assert values.tolist() == expected.tolist()
        assert values.flags.c_contiguous
        narrowest = np.float32 if (expected.astype(np.float32) == expected).all() else np.float64
        assert values.dtype == (np.uint8 if np.isin(expected, range(256)).all() else narrowest)


@seeded
@given(
    st.lists(st.text('ab é,";#', max_size=5).map(lambda text: f"<{text.replace(chr(10), chr(10) + 'x')}>"), min_size=1),
    st.sampled_from([csv_module.QUOTE_MINIMAL, csv_module.QUOTE_ALL]),
)
def test_text_labels_come_back_from_csv(labels, quoting):
    csv_module.writer(file := io.StringIO(), quoting=quoting).writerows(
        [("a", "kind"), *((2, each) for each in labels)]
    )
    table = read(file.getvalue(), label_column="kind")
    assert (table.values.ravel().tolist(), spelled(table)) == ([2] * len(labels), repr(labels))


@pytest.mark.parametrize("content", BINARY, ids=["idx", "npy", "npz", "gzip", "parquet"])
def test_every_truncation_is_refused(content):
    for size in range(0, len(content), 1 + len(content) // 100):
        with pytest.raises(InvalidData):
            read(content[:size])


@seeded
@given(st.sampled_from(BINARY), st.dictionaries(st.integers(0, 2000), st.integers(0, 255), min_size=1, max_size=4))
def test_damage_raises_only_our_errors(content, changes):
    damaged = bytearray(content)
    for position, byte in changes.items():
        damaged[position % len(content)] = byte
    read_or_refuse(bytes(damaged), None)


@settings(seeded, max_examples=300)
@given(
    st.binary() | st.lists(st.sampled_from(PIECES), max_size=20).map("".join),
    st.sampled_from([None, "0", "-1", "a", "label", ""]),
)
def test_arbitrary_bytes_raise_only_our_errors(content, column):
    read_or_refuse(content, column)
