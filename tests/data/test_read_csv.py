from collections import Counter

import numpy as np
import pytest

from hypnic.data.readers.formats.text import reader as text_reader
from hypnic.data.readers.parsing import vocabulary
from hypnic.data.spelling import find
from hypnic.data.writers import rows as writer
from hypnic.errors import InvalidData, OverLimit
from tests.data.files import cells, csv, read, spelled

CLEAN = "a,label,b\n1,cat,2.5\n3,dog,4\n"
COUNT = ",".join(map(str, range(12)))


def lines(header, *columns):
    return "".join(",".join(map(str, row)) + "\n" for row in [header.split(","), *zip(*columns, strict=True)])


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(text_reader, "CHUNK", 1000)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
        *(CLEAN.replace(",", separator) for separator in (" , ", "\t", ";", "|", " ", "    ")),
        *(CLEAN.replace(",", separator).replace(".", ",") for separator in ";\t "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
        CLEAN.replace("label", "Label"),
        "# " + CLEAN,
        "# " + CLEAN.replace(",", " "),
        "# Measured in May, by hand\n# twice\n" + CLEAN,
        "My data\n\n" + CLEAN,
        "Survey, by post\n" + CLEAN,
        "Results of May\n" + CLEAN.replace(",", "\t"),
        "# made today\n" + CLEAN.replace(",", " "),
        "#,a,label,b\n5,1,cat,2.5\n9,3,dog,4\n",
        "My data,,\n,,\n" + CLEAN,
        "Pets; a survey\n2024\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"a","label","b"\n"1","cat","2.5"\n"3","dog","4"\n',
        'a, "label", b\n1, "cat" , 2.5\n3, "dog", 4\n',
        ",a,label,b\n0,1,cat,2.5\n1,3,dog,4\n",
        '"","a","label","b"\n"first",1,"cat",2.5\n"second",3,"dog",4\n',
        '"a" "label" "b"\n"1" 1 "cat" 2.5\n"2" 3 "dog" 4\n',
        ",Unnamed: 0,a,label,b\n0,0,1,cat,2.5\n1,1,3,dog,4\n",
        'a,label,b,patient_id\n1,cat,2.5,"two\nlines"\n3,dog,4,5\'11"\n',
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(text):
    for table in read(text), read(text, label_column="label"):
        assert table.values.tolist() == [[1, 2.5], [3, 4]]
        assert (table.column_names, table.row_shape, spelled(table)) == (("a", "b"), (2,), "['cat', 'dog']")


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("7", None, [[7]]),
        ("\ufeff1,2,3\n", None, [[1, 2, 3]]),
        ("0,1\n1,1\n", None, [[0, 1], [1, 1]]),
        ("1,5;2,5\n", None, [[1.5, 2.5]]),
        ("NA,\n4,5\n", None, [[None, None], [4, 5]]),
        (",,7\n4,5,6\n", None, [[None, None, 7], [4, 5, 6]]),
        ("# just a comment\n1 2\n", None, [[1, 2]]),
        ("1,red\n2,red\n3,blue\n", None, [[1, "red"], [2, "red"], [3, "blue"]]),
        ("id_1,5\nid_2,6\nid_3,7\n", None, [[5], [6], [7]]),
        ("Ann,NA\nBob,6\nCy,7\n", None, [[None], [6], [7]]),
        ("1,5 no\n2,5 yes\n", None, [[1.5, "no"], [2.5, "yes"]]),
        ("A G\nC T\n" * 5, None, [["A", "G"], ["C", "T"]] * 5),
        ("Results, final\n\na,b\n" + "x,y\n" * 3, ("a", "b"), [["x", "y"]] * 3),
        ("a\tb\nx\t1,5\n\t2,5\n", ("a", "b"), [["x", 1.5], [None, 2.5]]),
        ("zip,n\n02134,−1\n10001,−2.5\n", ("zip", "n"), [["02134", -1], ["10001", -2.5]]),
        ("# rooms,city\nfew,Oslo\nfew,Oslo\n", ("rooms", "city"), [["few", "Oslo"]] * 2),
        ('"a" "b"\n"2" 1 5\n"9" 3 6\n', ("a", "b"), [[1, 5], [3, 6]]),
        ("x,s\nx,y\nb,s\n", None, [["x", "s"], ["x", "y"], ["b", "s"]]),
        ("cap,stem\nx,y\nb,s\n", ("cap", "stem"), [["x", "y"], ["b", "s"]]),
        ("height\n1\n-2e0\n", ("height",), [[1], [-2]]),
        ("home town\nNew York\nSan Jose\n", ("home town",), [["New York"], ["San Jose"]]),
        ('"a,b",select *\n1,256\n', ("a,b", "select *"), [[1, 256]]),
        (",0,1,2\n0,5,6,7\n", ("0", "1", "2"), [[5, 6, 7]]),
        ("0,1,2\n0.5,0.25,1.5\n2.5,1,0.5\n", ("0", "1", "2"), [[0.5, 0.25, 1.5], [2.5, 1, 0.5]]),
        ("id,2019,2020\nx,5,6\n", ("2019", "2020"), [[5, 6]]),
        (f"{COUNT}\n{'1,' * 11}1", tuple(COUNT.split(",")), [[1] * 12]),
    ],
)
def test_a_header_is_told_from_a_row(text, names, rows):
    table = read(text)
    assert (table.column_names, cells(table), table.reading.header) == (names, rows, bool(names))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n \n", "no rows"),
        ("a,b\n", "no rows"),
        ("0,1,2\n1,0,1\n", "header or a row of data"),
        ("0,1\n0.5,0.25\n", "header or a row of data"),
        ("1,x,3\n4,5,6\n", "header or a row of data"),
        (csv(np.arange(24).reshape(2, 12)), "header or a row of data"),
        (lines("land,2019,2020", ["Peru", "Chad"] * 6, range(12), range(12)), "header or a row of data"),
        (lines("land,2020", ["Peru", "Chad"] * 6, range(12)), "header or a row of data"),
        (lines("4000,3950,3900", *[np.arange(12) / 12] * 3), "header or a row of data"),
        (lines("2019,2020", *[range(0, 3000, 500)] * 2), "header or a row of data"),
        ("0\n1.5\n2.5\n0.5\n", "header or a row of data"),
        ("Exported by,Ann\nq1,q2\n" + "x,y\ny,x\n" * 6, "Line 2 .* `skip_lines` as 1"),
        (("q1,q2\n" + "x,y\n" * 10) * 2, "Line 12 repeats the header"),
        ("town,n\nOslo,1\nRome,2\nTotal,3\n", "Line 4, the last, starts with 'Total'"),
        ("town,n\nOslo,1\nRome,2\nSource: ONS,\n", "Remove totals and notes"),
        ("a;b\n950;31\n1.039;44\n", "'1.039' may mark decimals or thousands"),
        ('{"a":1,"b":2}\n{"a":3,"b":4}\n', "is JSON"),
        ("##fileformat=VCFv4.2\n#CHROM\tPOS\n1\t5\n", "is VCF"),
        ("@read\nACGT\n+\nIIII\n", "is FASTQ"),
        ("a,b,a\n1,2,3\n", "duplicate names: 'a'"),
        ("a\0,b\n1,2\n", "line 1 holds a NUL"),
        ("1,2\n\n3\n", "Line 3 has 1 columns, and the table has 2"),
        ("a,b\n1,2,3\n", "Line 1 has 2 columns, and the table has 3"),
        ("price\n1,5\n2,5\n", "Line 1 has 1 columns"),
        ("a,b\n1,2\n3,4\nTotal: 2 rows\n", "Line 4 has 1 columns"),
        ("1,2\n-inf,4\n", "Line 2, column 0 is -inf"),
        ("1,2\n3,1e39\n", "Line 2, column 1 is 1e.39.*float32"),
        ("a,b\n1,2\n\n3,1_0\n", r"Line 4, column 1 \('b'\) has '1_0', which is not a number"),
        ('a,b\n"x\ny",2\nz,3 kg\n', "Line 4, column 1 .* has '3 kg'"),
        ('a,b\n1,"4,5"\n2,"6,5"\n', "'4,5', .* give `decimal`"),
        ("a\tb\n1\t1,200\n", "decimals or thousands"),
        ('1,2\n3,"4\n', "Line 2 leaves a quote open"),
        ('a,b\n1,x\n3,"y\n4,x\n', "Line 3 leaves a quote open"),
        ("a\n1\né\n".encode("latin-1"), "line 3 is not utf-8 text.* `encoding`"),
        ("x" * 200_000, "too long"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_file_that_cannot_be_read_for_certain_is_refused(text, cause):
    with pytest.raises(InvalidData, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("text", "options", "names", "rows"),
    [
        ("0,1,2\n1,0,1\n", {"header": True}, ("0", "1", "2"), [[1, 0, 1]]),
        ("0,1,2\n1,0,1\n", {"header": False}, None, [[0, 1, 2], [1, 0, 1]]),
        ("My data\n\n1,2\n", {"skip_lines": 1}, None, [[1, 2]]),
        ("1:2\n", {"separator": ":"}, None, [[1, 2]]),
        ("a\n1,5\n", {"separator": "tab"}, ("a",), [[1.5]]),
        ('a,b\n1,"4,5"\n', {"decimal": ","}, ("a", "b"), [[1, 4.5]]),
        ("é\n1\n".encode("utf-16"), {"encoding": "utf-16"}, ("é",), [[1]]),
        ("a,b\n-999.0,NA\n1,EU\n2,-999\n", {"missing": ["-999"]}, ("a", "b"), [[None, None], [1, "EU"], [2, None]]),
        ("a,b\n1,NA\n2,EU\n3,?\n", {"not_missing": ["NA"]}, ("a", "b"), [[1, "NA"], [2, "EU"], [3, None]]),
        ("町\n1\n".encode("shift_jis"), {"encoding": "Shift_JIS"}, ("町",), [[1]]),
        ("\ufeffł\n1\n".encode("utf-16-be"), {"encoding": "utf-16-be"}, ("ł",), [[1]]),
        ("a,b,c,d\n1,2,3,4\n", {"columns": ["A,c..-1"]}, ("a", "c", "d"), [[1, 3, 4]]),
        ('"a,b",c,d\n1,2,3\n', {"drop": ["a,b", "2"]}, ("c",), [[2]]),
        ("zip,id\n007,1\n7,2\n", {"kinds": ["zip:categorical,id:gaussian"]}, ("zip", "id"), [["007", 1], ["7", 2]]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_options_override_what_would_be_found(text, options, names, rows):
    table = read(text, **options)
    assert (table.column_names, cells(table)) == (names, rows)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"drop": ["c"]}, "No column is named 'c'. Give drop one of 'a', 'b'"),
        ({"drop": ["a,b"]}, "no columns to learn"),
        ({"kinds": ["a:real"]}, "'real' is not a kind"),
        ({"kinds": ["b:gaussian"]}, "'b' holds text"),
        ({"sheet": "one"}, "csv, to which `sheet` does not apply"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(options, cause):
    with pytest.raises(InvalidData, match=cause):
        read("a,b\n1,x\n", **options)


def test_missing_cells_have_many_spellings_among_numbers_and_few_among_words():
    gaps = ["N/A", "NA", " na", "NaN", "null", "?", "#N/A", "None", "-", "."]
    rows = cells(read(lines("a,b", [1, *gaps], ["x", *gaps])))
    assert [row[0] for row in rows] == [1] + [None] * 10
    assert [row[1] for row in rows] == ["x", None, None, None, None, None, None, None, "None", "-", "."]


def test_letter_case_makes_no_category_except_in_short_codes():
    table = read(
        lines("a,b,c", ["Male", "male", "Male", "FEMALE"], ["no", "No", "YES", "no"], ["AA", "Aa", "aa", "aa"])
    )
    assert table.words == {0: ("FEMALE", "Male"), 1: ("no", "YES"), 2: ("AA", "Aa", "aa")}
    assert "'male'" in table.reading.notes[0]


def test_ids_are_left_out_with_the_reason():
    count = range(1, 31)
    columns = {"n": count, "PassengerId": [7] * 30, "name": [f"p{n}" for n in count], "blank": [""] * 30}
    table = read(lines(",".join([*columns, "acid", "uv index"]), *columns.values(), count, count))
    assert (table.column_names, table.other_columns) == (("acid", "uv index"), tuple(columns))
    reasons = [each.reason for each in table.reading.left_out]
    assert all(map(str.__contains__, reasons, ["numbers the rows", "an id", "too many rows", "empty"]))


def test_a_name_that_may_be_an_ids_is_judged_by_its_cells():
    different, few = range(500, 800, 10), [0, 1] * 15
    columns = {"year": range(1900, 1930), "SEQN": different, "customer_no": different, "has_id": few, "Index": few}
    table = read(lines(",".join([*columns, "ID_score"]), *columns.values(), [0.5] * 30))
    assert table.other_columns == ("SEQN", "customer_no")


def test_na_among_codes_is_noted():
    assert "NA in column 'region'" in read("region\nEU\nNA\nAS\n").reading.notes[0]


def test_haplotypes_lose_their_two_columns_of_text():
    table = read("".join(f"Real HG{row:05}_A {row % 2} 1 0\n" for row in range(1500)))
    assert (table.values.shape, table.values.dtype, table.other_columns) == ((1500, 3), np.uint8, (0, 1))


def test_many_categories_that_are_all_rare_are_learned_only_on_request():
    text = lines("a,town", [0] * 900, [f"t{row % 300}" for row in range(900)])
    assert (read(text).column_names, len(read(text, kinds=["town:categorical"]).words[1])) == (("a",), 300)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("most_values", [50_000, 300])
def test_common_values_are_kept_and_the_rest_are_pooled(monkeypatch, most_values):
    monkeypatch.setattr(vocabulary, "MAX_VALUES", most_values)
    towns = [f"t{rank}" for rank in np.random.default_rng(0).zipf(1.3, 5000)]
    counts = Counter(towns)
    table = read(lines("town", towns))
    assert [row[0] for row in cells(table)[:500]] == [town if counts[town] >= 10 else "(other)" for town in towns[:500]]
    assert "pooled" in table.reading.notes[0]


def test_no_more_than_two_hundred_common_values_are_kept():
    towns = [f"t{rank}" for rank in range(300) for _ in range(20 if rank < 199 else 15)]
    assert set(read(lines("town", towns)).words[0]) == {"(other)", *towns[: 199 * 20]}


def test_a_long_column_of_names_is_left_out():
    table = read(lines("a,name", [0, 1] * 3000, [f"n{row}" for row in range(6000)]))
    assert (table.column_names, "too many rows" in table.reading.left_out[0].reason) == (("a",), True)


@pytest.mark.parametrize("header", ["user_id,item_id,rating", "userId,movieId,rating,year"])
def test_ratings_in_long_form_are_refused_until_their_ids_are_dropped(header):
    names = header.split(",")
    text = lines(header, *np.random.default_rng(0).integers(2, 40, (len(names), 200)))
    with pytest.raises(InvalidData, match=r"'user.*, '.*' hold ids or names.*reshape"):
        read(text)
    assert read(text, drop=names[:2]).column_names == tuple(names[2:])


def test_two_spellings_of_a_letter_are_one():
    table = read("cafe\u0301,label\n\u00e9,\u00e9\ne\u0301,e\u0301\nx,x\n", kinds=["cafe\u0301:binary"])
    assert (table.column_names, table.words, table.classes) == (("café",), {0: ("x", "é")}, ("x", "é"))
    assert (find("e\u0301", ["x", "é"]), find("é", ["x", "e\u0301"])) == (1, 1)


def test_a_reply_reads_back_as_the_values_that_were_guarded():
    values = ["+/+", "-ve", "=1+1", "@home", "'+quoted", "'plain", "-"] * 2
    table = read(writer.csv(["=name", "n"], np.array([[value, 1] for value in values], object)))
    assert (table.column_names, [row[0] for row in cells(table)]) == (("=name", "n"), values)


@pytest.mark.parametrize("encoding", ["klingon", "zlib", "idna", "unicode_escape", "utf-7"])
def test_only_encodings_of_text_are_taken(encoding):
    with pytest.raises(ValueError, match="no encoding of text"):
        read("1\n", encoding=encoding)


@pytest.mark.usefixtures("small_chunks")
def test_the_end_of_a_long_file_is_read_as_closely_as_its_start():
    start = "a;b;c\n" + "1;2;\n" * 1000
    assert cells(read(start + "0,4;300;late\n"))[::1000] == [[1, 2, None], [pytest.approx(0.4), 300, "late"]]
    with pytest.raises(InvalidData, match=r"Line 1002, column 1 .* has 'x1'"):
        read(start + "1;x1;\n" * 100)


@pytest.mark.usefixtures("small_chunks")
def test_a_cell_may_span_lines_wherever_a_chunk_ends():
    assert cells(read("a,b\n" + '1,"one\ntwo\nthree"\n' * 500)) == [[1, "one\ntwo\nthree"]] * 500


def test_an_endless_line_is_refused():
    with pytest.raises(OverLimit, match="line is longer"):
        read("0," * 4_000_000)


@pytest.mark.usefixtures("small_chunks")
def test_a_column_that_starts_late_keeps_its_spelling():
    table = read("a,b\n" + "1,\n" * 400 + "1,x\n" * 300 + "1,007\n" * 1000)
    assert table.words == {1: ("007", "x")}
