import gzip
import io
import struct
import tempfile
import tracemalloc
import zipfile

import numpy as np
import pytest

from hypnic.data.readers.upload import read_table
from hypnic.errors import InvalidData, OverLimit
from tests.data.files import csv, idx, npy, npz, read

IMAGES = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)[::-1]


def npy_header(shape, descr="|u1"):
    header = {"shape": shape, "fortran_order": False, "descr": descr}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


def zipped(name, content, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("save", [idx, npy, csv, lambda array: npz(anything=array)])
@pytest.mark.parametrize("spool", [1, 1 << 20])
def test_an_upload_is_read_from_its_start_and_left_open(save, pack, spool):
    with tempfile.SpooledTemporaryFile(spool) as file:
        file.write(pack(save(IMAGES)))
        table = read_table(file, max_bytes=1000)
        assert not file.closed
    assert table.values[:].tolist() == IMAGES.reshape(2, 12).tolist()
    assert table.row_shape == ((12,) if save is csv else (3, 4))
    assert (table.column_names, table.labels, table.classes) == (None, None, ())


@pytest.mark.parametrize(
    ("array", "values", "dtype"),
    [
        ([True, False], [[1], [0]], np.uint8),
        ([[0.0, 255.0]], [[0, 255]], np.uint8),
        ([[0, 0]], [[0, 0]], np.uint8),
        ([[0, 256]], [[0, 256]], np.float32),
        ([[-1, 1]], [[-1, 1]], np.float32),
        ([0.5], [[0.5]], np.float32),
    ],
)
def test_values_are_bytes_where_that_loses_nothing(array, values, dtype):
    table = read(npy(array))
    assert (table.values.tolist(), table.values.dtype, table.row_shape) == (values, dtype, (len(values[0]),))


@pytest.mark.parametrize(("rows", "labels"), [("rows", "labels"), ("X", "y"), ("images", "target"), ("data", "Y")])
def test_an_npz_names_its_rows_and_labels(rows, labels):
    table = read(npz(**{labels: [7, 3], rows: IMAGES}))
    assert (table.row_shape, table.labels.tolist(), table.classes) == ((3, 4), [1, 0], (3, 7))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (gzip.compress(b""), "empty"),
        (b"\x89PNG\r\n\x1a\n", "cannot be read"),
        (npy(IMAGES)[:-1], "truncated"),
        (npy(IMAGES)[:20], "truncated"),
        (idx(IMAGES)[:-1], "truncated"),
        (idx(IMAGES)[:6], "truncated"),
        (npz(x=IMAGES)[:-1], "truncated"),
        (gzip.compress(b"1,2\n")[:-1], "truncated"),
        (npy(IMAGES) * 2, "trailing bytes"),
        (idx(IMAGES) + b"\0", "trailing bytes"),
        (npz(x=IMAGES) * 2, "trailing bytes"),
        (npz(x=IMAGES) + b"\n", "trailing bytes"),
        (gzip.compress(b"1,2\n") + b"more", "trailing bytes"),
        (npy(np.asfortranarray([[1, 2, 3], [-np.inf, 5, 6]])), "Row 2, column 0 is -inf"),
        (npy([[np.nan, np.nan]]), "no columns to learn.* It is empty"),
        (npy([[1, 1e39]]), r"is 1e\+39.*float32"),
        (npy(np.zeros((0, 3))), "no rows"),
        (npy(np.zeros((3, 0))), "no columns"),
        (npy_header((-1, -1)) + b"\0", "no rows"),
        (npy(3), "0 axes"),
        (npy(np.array([{}])), "pickled"),
        (npy(["a"]), "no columns to learn"),
        (npy([1j]), "complex128"),
        (npy(np.zeros(2, "i4,M8[s]")), "plain array"),
        (npz(x_train=IMAGES, x_test=IMAGES), "'x_train', 'x_test'"),
        (npz(), "zip archive of nothing"),
        (zipped("xl/workbook.xml", "<a/>"), "xlsx file is truncated, damaged"),
        (zipped("rows.csv", "1,2"), "zip archive of 'rows.csv'"),
        (b"MATLAB 5.0 MAT-file" + bytes(200), "mat file is truncated, damaged"),
        (b"PAR1" + bytes(20), "Parquet file is truncated"),
        (npz(format="csr", shape=[2, 2], data=[1], indices=[9], indptr=[0, 1, 1]), "sparse matrix is damaged"),
        (npz(format="csr", shape=[2, 2], data=np.array([{}]), indices=[0], indptr=[0, 1, 1]), "matrix is damaged"),
        (b">a\nAC\n>b\nACG\n", "'b' has 3 letters, and the first has 2"),
        (b">a\nA3\n", "'a' has '3' at site 2"),
        (zipped("x.npy", npy(IMAGES), zipfile.ZIP_BZIP2), "compression"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(InvalidData, match=cause):
        read(content)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gzip.compress(bytes(1 << 25), 1),
        lambda: npz(x=np.zeros((1 << 12, 1 << 12), np.uint8)),
        lambda: npy_header((10**12, 10**12)),
        lambda: zipped("x.npy", npy_header((10**9, 784))),
        lambda: struct.pack(">2xBB3I", 8, 3, 2**32 - 1, 28, 28),
        lambda: b"1\n" * (1 << 23),
    ],
)
def test_content_past_the_limit_is_refused_before_it_is_held(make):
    content = make()
    tracemalloc.start()
    try:
        with pytest.raises(OverLimit, match="4,000,000 bytes"):
            read(content, max_bytes=4_000_000)
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_content_may_fill_the_limit(pack):
    content = npy(np.zeros(1000))
    assert read(pack(content), max_bytes=len(content)).values.shape == (1000, 1)
    with pytest.raises(OverLimit):
        read(pack(content), max_bytes=len(content) - 1)


@pytest.mark.parametrize("save", [npy, csv])
def test_labels_do_not_count_against_the_limit_on_columns(save):
    content = save(np.zeros((1, 100_001), np.uint8))
    assert read(content, label_column="0").values.shape == (1, 100_000)
    with pytest.raises(OverLimit, match="100,000 columns"):
        read(content)
