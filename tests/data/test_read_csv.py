import numpy as np
import pytest

from hypnic.errors import InvalidData, OverLimit
from tests.data.files import csv, read, spelled

CLEAN = "a,label,b\n1,cat,2.5\n3,dog,4\n"
COUNT = ",".join(map(str, range(12)))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
        CLEAN.replace(",", " , "),
        "# " + CLEAN,
        '"a","label","b"\n"1","cat","2.5"\n"3","dog","4"\n',
        'a, "label", b\n1, "cat" , 2.5\n3, "dog", 4\n',
        ",a,label,b\n0,1,cat,2.5\n1,3,dog,4\n",
        '"","a","label","b"\n"first",1,"cat",2.5\n"second",3,"dog",4\n',
        ",Unnamed: 0,a,label,b\n0,0,1,cat,2.5\n1,1,3,dog,4\n",
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(text):
    table = read(text, label_column="label")
    assert table.values.tolist() == [[1, 2.5], [3, 4]]
    assert (table.column_names, table.row_shape, spelled(table)) == (("a", "b"), (2,), "['cat', 'dog']")


@pytest.mark.parametrize(
    ("text", "names", "values"),
    [
        ("7", None, [[7]]),
        ("\ufeff1,2,3\n", None, [[1, 2, 3]]),
        ("0,1\n", None, [[0, 1]]),
        ("0,1\n1,1\n", None, [[0, 1], [1, 1]]),
        ("height\n1\n-2e0\n", ("height",), [[1], [-2]]),
        ('"a,b",c\n1,256\n', ("a,b", "c"), [[1, 256]]),
        (",0,1,2\n0,5,6,7\n", ("0", "1", "2"), [[5, 6, 7]]),
        (f"{COUNT}\n{'1,' * 11}1", tuple(COUNT.split(",")), [[1] * 12]),
    ],
)
def test_a_header_is_told_from_a_row(text, names, values):
    table = read(text)
    assert (table.column_names, table.values.tolist()) == (names, values)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n \n", "no rows"),
        ("a,b\n", "no rows"),
        ("0,1,2\n1,0,1\n", "header or a row of data"),
        ("0,1\n0.5,0.25\n", "header or a row of data"),
        (csv(np.arange(24).reshape(2, 12)), "header or a row of data"),
        ("Label,a\n1,2\n", "'Label' looks like labels"),
        ("0,1,target\n1,2,3\n", "'target' looks like labels"),
        ("a,b,a\n1,2,3\n", "duplicate names: 'a'"),
        ("a,,b\n1,2,3\n", "column 2 has no name"),
        ("a\0,b\n1,2\n", "line 1 holds a NUL"),
        ("1,2\n\n3\n", "Line 3 has 1 columns, but line 1 has 2"),
        ("a,b\n1,2,3\n", "Line 2 has 3 columns, but line 1 has 2"),
        ("My data\na,b\n1,2\n", "title"),
        ("My data,,\na,b,c\n1,2,3\n", "title"),
        ("1,x,3\n4,5,6\n", "Line 1, column 2 has 'x', which is not a number"),
        ("NA,NA\n4,5\n", "Line 1, column 1 has 'NA', a missing value"),
        (",0,1\n1,0,1\n", "Line 1, column 1 has '', a missing value"),
        ("a,b\n\n1,\n", "Line 3, column 2 has '', a missing value"),
        ("1,2\n3,nan\n", "Line 2, column 2 has 'nan'"),
        ("1,2\n-inf,4\n", "Line 2, column 1 has '-inf', which is not a finite"),
        ("1,2\n3,1e39\n", "'1e39'.*float32"),
        ("1,2\n3,1_0\n", "'1_0', which is not a number"),
        ("1,2\n3,4 # note\n", "not a number"),
        ('1,2\n3,"4,5"\n', "'4,5', which is not a number"),
        ('1,2\n3,"4\n', "Line 2 leaves a quote open"),
        ("a;b\n1;2\n", "semicolons"),
        ("1,5;2,5\n", "semicolons"),
        ("1\t2\n", "tabs"),
        ("1 2\n", "spaces"),
        ("a b\n1 2\n", "spaces"),
        ("1,2\n".encode("utf-16"), "UTF-8"),
        ("x" * 200_000, "too long"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_file_that_cannot_be_read_for_certain_is_refused(text, cause):
    with pytest.raises(InvalidData, match=cause):
        read(text)


def test_the_end_of_a_long_file_is_read_as_closely_as_its_start():
    start = "a,b\n" + f"1,{' ' * 100}2\n" * 25_000
    assert read(start + "0.5,300\n").values[[0, -1]].tolist() == [[1, 2], [0.5, 300]]
    with pytest.raises(InvalidData, match="Line 25002, column 2 has 'x'"):
        read(start + "1,x\n")


def test_an_endless_line_is_refused():
    with pytest.raises(OverLimit, match="line is longer"):
        read("0," * 4_000_000)
