import gzip

import numpy as np
import pytest

from hypnic.errors import InvalidData, OverLimit
from tests.data.files import csv, idx, npy, npz, read, spelled

ROWS = npy(np.zeros((3, 2)))
ONE_HOT = np.eye(3, dtype=int)[[2, 0, 2]]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (gzip.compress(idx(np.uint8([10, 9, 10])), mtime=0), [10, 9, 10]),
        (npy([[3.0], [-1.0], [3.0]]), [3, -1, 3]),
        (npy(np.float32([0.1, 2, 0.1])), [0.1, 2, 0.1]),
        (npy([2**60 + 1, 2**60, 0]), [2**60 + 1, 2**60, 0]),
        (npy([True, False, True]), [1, 0, 1]),
        (npy(["7", "10", "7"]), ["7", "10", "7"]),
        (npy(np.array(["é", "ab", "é"], ">U2")), ["é", "ab", "é"]),
        (npy(["é".encode(), b"a", b"a"]), ["é", "a", "a"]),
        (npy(ONE_HOT), [2, 0, 2]),
        (npz(anything=[1, 2, 3]), [1, 2, 3]),
        (npz(y=[1, 2, 3], x=ONE_HOT), [1, 2, 3]),
        (csv(ONE_HOT), [2, 0, 2]),
        (b"z,y,x\n" + csv(ONE_HOT), ["x", "z", "x"]),
        ("10\n9\n10\n", [10, 9, 10]),
        ("digit\n10\n9\n10\n", [10, 9, 10]),
        (",0\n0,10\n1,9\n2,10\n", [10, 9, 10]),
        ("3.0\n1.000000000000000000e+01\n0.5\n", [3, 10, 0.5]),
        ("007\n7\n8\n", ["007", "7", "8"]),
        ("1.10\n1.1\n2\n", ["1.10", "1.1", "2"]),
        ("3\n3.0\n3\n", ["3", "3.0", "3"]),
        ("dog\ncat\ncat\n", ["dog", "cat", "cat"]),
        ("Label\ndog\ncat\nowl\n", ["dog", "cat", "owl"]),
        ("pet\ncat\ncat\ncat\n", ["cat", "cat", "cat"]),
        ("pet\ndog\ncat\ncat\n", ["dog", "cat", "cat"]),
        ('"a,b"\n"say ""c"""\nd\n', ["a,b", 'say "c"', "d"]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_labels_keep_their_spelling(labels, expected):
    table = read(ROWS, labels)
    assert spelled(table) == repr(expected)
    assert (table.classes, table.labels.dtype) == (tuple(sorted(set(expected))), np.int32)


@pytest.mark.parametrize(
    ("content", "column", "expected"),
    [
        ("cat,5,6\ndog,7,8\n", "0", ["cat", "dog"]),
        ("5,6,target\n7,8,target\n", "-1", ["target", "target"]),
        ("a,kind,b\n5,1,6\n7,0,8\n", "kind", [1, 0]),
        ("a,kind,b\n5,1,6\n7,0,8\n", "1", [1, 0]),
        ("400,410,kind\n5,6,1\n7,8,0\n", "kind", [1, 0]),
        (",0,1,2\n0,3,5,6\n1,4,7,8\n", "0", [3, 4]),
        (npy([[5, 6, 2.0**24 + 1], [7, 8, 0]]), "-1", [2**24 + 1, 0]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_the_label_column_is_not_data(content, column, expected):
    table = read(content, label_column=column)
    assert (table.values.tolist(), table.row_shape, spelled(table)) == ([[5, 6], [7, 8]], (2,), repr(expected))


@pytest.mark.parametrize(
    ("content", "labels", "column", "cause"),
    [
        (ROWS, "1\n2\n", None, "3 rows but 2 labels"),
        (ROWS, "1\n2\n3\n4\n", None, "3 rows but 4 labels"),
        (ROWS, "a\nb\nc\nd\n", None, "3 rows but 4 labels"),
        ("a\n1.5\n\n2.5\n3.5\n", "cat\ndog\ndog\ndog\n", None, "3 rows but 4 labels"),
        (ROWS, "label\na\nb\n", None, "3 rows but 2 labels"),
        (npz(x=ONE_HOT, y=[1]), None, None, "3 rows but 1 labels"),
        (ROWS, b"", None, "labels cannot be used. The file is empty"),
        (ROWS, npy(["a", "b\0c", "a"]), None, "NUL"),
        (ROWS, "a\nb\0\na\n", None, "NUL"),
        (ROWS, npy(["a", "\ud800", "a"]), None, "Unicode"),
        (ROWS, npy(np.ones((3, 2))), None, "row 1 is not one-hot"),
        (ROWS, "id,label\n1,a\n2,b\n3,a\n", None, "Keep the labels alone"),
        (ROWS, "1;a\n2;b\n3;a\n", None, "not one-hot"),
        (ROWS, "1\n2\n3\n", "0", "Both"),
        (npz(x=ONE_HOT, y=[1, 2, 3]), "1\n2\n3\n", None, "Both"),
        (npz(x=ONE_HOT, y=[1, 2, 3]), None, "0", "Both"),
        ("a,target\n" + "".join(f"0,{n / 7}\n" for n in range(30)), None, None, "'target' is named as labels are"),
        ("a,b\n1,\n", None, "b", "Every label is missing"),
        ("a,b\n1,2\n", None, "c", "one of 'a', 'b'"),
        ("1,2\n", None, "c", "no header"),
        (ROWS, None, "c", "no header"),
        ("1,2\n", None, "2", "from 0 to 1"),
        (ROWS, None, "-3", "from 0 to 1"),
        ("1\n2\n", None, "0", "only labels"),
        ("kind,400,410\n1,2,3\n", None, "0", "header or a row of data"),
        (npy(np.zeros((2, 2, 2))), None, "0", "own file"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_bad_labels_are_refused_with_their_cause(content, labels, column, cause):
    with pytest.raises(InvalidData, match=cause):
        read(content, labels, column)


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        (ROWS, npy([2, np.nan, 1])),
        (ROWS, npy(["b", "", "a"])),
        (ROWS, "2\nNA\n1\n"),
        (npy(np.zeros((4, 2))), "pet\ndog\nNA\ncat\ncat\n"),
        ("x,label\n1,b\n2,\n3,a\n", None),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_row_may_have_no_label(content, labels):
    table = read(content, labels)
    assert (table.labels.tolist()[:3], len(table.classes)) == ([1, -1, 0], 2)
    assert table.reading.notes[0].startswith("1 of the rows have no label")


def test_an_empty_column_that_is_named_as_labels_are_gives_none():
    table = read("x,label\n1,\n2,\n")
    assert (table.labels, table.classes, table.other_columns) == (None, (), ("label",))


@pytest.mark.parametrize("save", [npy, csv, lambda labels: b"label\n" + csv(labels)])
def test_there_may_be_a_thousand_classes(save):
    labels = np.arange(1000)[::-1]
    assert read(npy(labels), save(labels)).labels.tolist() == labels.tolist()
    for count in (1001, 5000):
        with pytest.raises(OverLimit, match="1,000 classes"):
            read(npy(np.zeros(count)), save(np.arange(count)))


@pytest.mark.parametrize("name", ["label", "Label", "CLASS", "target"])
def test_a_column_named_as_labels_are_is_never_learned(name):
    text = f"{name},pixel0,pixel1\n7,0,255\n3,255,0\n"
    table = read(text)
    assert (table.column_names, spelled(table), table.reading.label_column) == (("pixel0", "pixel1"), "[7, 3]", name)
    assert (read(text, "1\n2\n").column_names, read(text, "1\n2\n").other_columns) == (("pixel0", "pixel1"), (name,))


@pytest.mark.parametrize(
    "given",
    [
        {"content": "a,n\n1,0.5\n0,300\n", "weight_column": "n"},
        {"content": "1\n0\n", "weights": "weight\n0.5\n300\n"},
        {"content": npz(x=[[1], [0]], weights=[0.5, 300])},
    ],
)
def test_rows_may_have_weights(given):
    table = read(**given)
    assert (table.values.tolist(), table.weights.tolist(), table.weights.dtype) == ([[1], [0]], [0.5, 300], np.float32)


@pytest.mark.parametrize("weight", ["0", "-1", "", "inf"])
def test_a_weight_is_above_zero(weight):
    with pytest.raises(InvalidData, match=r"Line 3, column 1 \('n'\) is no weight"):
        read(f"a,n\n1,2\n0,{weight}\n", weight_column="n")
