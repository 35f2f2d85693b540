import gzip
import io

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.sparse

from hypnic.errors import InvalidData, OverLimit
from tests.data.files import cells, mat, npz, parquet, read, sparse, spelled, xlsx

NAMES, ROWS = ("age", "town"), [[30.5, "Oslo"], [None, "Łódź"], [41, None]]
FRAME = pd.DataFrame(ROWS, columns=NAMES).assign(label=[7, 3, 7])
MATRIX = np.array([[0, 2, 0], [1, 0, 0]])


def workbook():
    table = [[None, *NAMES, "label"], *([None, *row, label] for row, label in zip(ROWS, (7, 3, 7), strict=True))]
    return xlsx(people=[["Survey"], [], *table], notes=[["a"], [1]])


@pytest.mark.parametrize(
    ("make", "format"),
    [
        (workbook, "xlsx"),
        (lambda: parquet(FRAME), "parquet"),
        (
            lambda: parquet(FRAME.astype({"town": "category"}).assign(raw=b"\0").set_axis([9, 4, 5])),
            "parquet",
        ),
        (lambda: FRAME.to_csv().encode(), "csv"),
    ],
)
def test_a_table_is_the_same_in_every_format(make, format):
    table = read(gzip.compress(make()))
    assert (table.column_names, cells(table), spelled(table)) == (NAMES, ROWS, "[7, 3, 7]")
    assert (table.reading.format, table.reading.gzipped) == (format, True)


def test_a_sheet_is_chosen_by_name_and_a_fault_is_placed_in_it():
    assert cells(read(workbook(), sheet="notes")) == [[1]]
    with pytest.raises(InvalidData, match=r"no sheet 'other'.* 'people', 'notes'"):
        read(workbook(), sheet="other")
    with pytest.raises(InvalidData, match=r"Row 5, column 1 \('b'\) has 'x1'"):
        read(xlsx(one=[[], [None, "b"], [None, 1], [None, 2], [None, "x1"]]))


def test_a_hidden_sheet_is_passed_over():
    book = openpyxl.load_workbook(io.BytesIO(workbook()))
    book["people"].sheet_state = "hidden"
    book.save(file := io.BytesIO())
    assert read(file.getvalue()).reading.sheet == "notes"


def test_a_small_workbook_with_one_far_cell_is_refused():
    with pytest.raises(OverLimit):
        read(xlsx(one=[["a"], *[[]] * 20_000, {"XFD": 1}]))


@pytest.mark.parametrize("kind", [scipy.sparse.csr_array, scipy.sparse.csc_matrix, scipy.sparse.coo_array])
def test_a_sparse_matrix_is_read_as_its_dense_one(kind):
    assert cells(read(sparse(kind(MATRIX)))) == MATRIX.tolist()


def test_a_sparse_matrix_counts_its_zeros_against_the_limit():
    with pytest.raises(OverLimit, match="cells"):
        read(sparse(scipy.sparse.coo_array((10**6, 10**4))))


def test_a_matlab_file_has_rows_and_labels():
    table = read(
        mat(spikes=scipy.sparse.csc_array(MATRIX), y=np.array(["up", "down"], object), rate=30, notes={"a": 1})
    )
    assert (cells(table), spelled(table), table.reading.variable) == (MATRIX.tolist(), "['up', 'down']", "spikes")


def test_matlab_7_3_is_read_without_following_it_into_other_files(tmp_path):
    (tmp_path / "other").write_bytes(b"four")
    with h5py.File(path := tmp_path / "rows.mat", "w", userblock_size=512) as file:
        file["spikes"] = MATRIX.T
        file.create_dataset("x", (2, 2), "u1", external=[(str(tmp_path / "other"), 0, 4)])
    header = b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM"
    assert cells(read(header + path.read_bytes()[128:])) == MATRIX.tolist()


def test_matlabs_images_come_last_axis_first_if_the_labels_say_so():
    images = np.arange(24).reshape(2, 3, 4)
    table = read(mat(X=images, y=[1, 2, 3, 4]))
    assert (table.row_shape, cells(table)[1]) == ((2, 3), images[:, :, 1].ravel().tolist())


def test_arrays_are_chosen_by_name():
    content = npz(x_train=MATRIX.T, y_train=[5, 6], x_test=MATRIX)
    table = read(content, variable="x_train", label_variable="y_train", transpose=True)
    assert (cells(table), spelled(table)) == (MATRIX.tolist(), "[5, 6]")
    assert table.reading.notes == ["These arrays were not read: 'x_test'."]


@pytest.mark.parametrize("text", [">a\nMK-N\n>b\nMXWN\n", "\ufeff\n>>a one\r\nmk\r\n.n\r\n\r\n>b\r\nMX WN"])
def test_an_alignment_has_one_alphabet(text):
    table = read(text)
    assert cells(table) == [["M", "K", "-", "N"], ["M", None, "W", "N"]]
    assert set(table.words.values()) == {("-", "K", "M", "N", "W")}


def test_n_is_missing_among_nucleotides():
    assert cells(read(">a\nAC\n>b\nNG\n")) == [["A", "C"], [None, "G"]]
    assert read(">a\n" + "ACGT" * 10 + "RN\n").words[0] == tuple("ACGRT")


def test_a_long_unaligned_sequence_is_refused():
    with pytest.raises(OverLimit, match="100,000 columns"):
        read(">chromosome\n" + "ACGT\n" * 30_000)
