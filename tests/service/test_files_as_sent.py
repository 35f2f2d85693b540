"""A file may write a column otherwise than the training data did. It is read rightly, and filled in its own way."""

import io
from datetime import UTC, date, datetime, time
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from hypnic.data.columns.cells import to_cells
from hypnic.data.columns.transform import fit, profile
from hypnic.data.readers.request import read_file
from hypnic.errors import InvalidData, Mismatch
from hypnic.service.serving.answer import Answer, SentFile
from hypnic.service.serving.formats import CSV, PARQUET, XLSX
from tests.data.files import read, table_text, xlsx


def trained_on(spell, separator=",", **options):
    """The transform of a table whose column x has these cells."""
    text = table_text(separator, x=list(map(spell, range(60))), town=["Oslo", "+/+"] * 30)
    return fit(profile(read(text, **options)))


DAYS = trained_on(lambda row: f"{row % 28 + 1:02}/{row % 12 + 1:02}/2024")
TIMES = trained_on(lambda row: f"{row % 12 + 1}:{row:02} PM")
ZONED = trained_on(lambda row: f"2024-01-{row % 28 + 1:02}T10:{row:02}:00+02:00")
DOLLARS = trained_on(lambda row: f"${99.25 * row:,.2f}")
ASSAYS = trained_on(lambda row: f"{row},25" if row % 6 else "<0,3", ";")
COUNTS = trained_on(lambda row: f"{99_001 * row:,}".replace(",", "."), ";", decimal=",")


def in_parquet(cells, data_type):
    parquet.write_table(pa.table({"x": pa.array(cells, data_type), "town": ["Oslo"] * 2}), file := io.BytesIO())
    return file.getvalue()


def in_workbook(cell):
    return xlsx(sheet=[["x", "town"], [cell, "Oslo"], [None, "Oslo"]])


def numbers(transform, content):
    return to_cells(transform, read_file(transform, content, max_cells=1000).rows)[:, 0]


def filled(transform, content, cell, format):
    """The reply to a file of two rows, from a model that gives the second the cell."""
    file = read_file(transform, content, max_cells=1000, keep_original=True)
    cells = to_cells(transform, file.rows)
    answer = Answer("rows", np.array([[cell, "+/+"]] * 2, object), are_rows=True, new_cells=np.isnan(cells))
    reply = b"".join(format.write(answer._replace(file=SentFile(file.original, file.reading, cells)), transform))
    if format is PARQUET:
        return parquet.read_table(io.BytesIO(reply))
    if format is XLSX:
        return list(openpyxl.load_workbook(io.BytesIO(reply)).active.values)[1:]
    return reply.decode().splitlines()[1:]


@pytest.mark.parametrize(
    ("transform", "spelled", "cells", "data_type"),
    [
        (DAYS, "03/02/2024", [date(2024, 1, 2), date(2024, 2, 3)], pa.date32()),
        (DAYS, "03/02/2024", [datetime(2024, 1, 2), datetime(2024, 2, 3)], pa.timestamp("ns")),
        (DAYS, "03/02/2024", ["02/01/2024", "03/02/2024"], pa.string()),
        (TIMES, "2:05 PM", [time(13), time(14, 5)], pa.time64("us")),
        (ZONED, "2024-01-02T10:00:00+02:00", [datetime(2024, 1, 2, 8, tzinfo=UTC)] * 2, pa.timestamp("ms", "UTC")),
        (DOLLARS, "$1,200.50", [3.25, 1200.5], pa.float64()),
        (DOLLARS, "$1,200.50", [Decimal("3.25"), Decimal("1200.50")], pa.decimal128(9, 2)),
        (ASSAYS, "2,25", [1.234, 2.25], pa.float64()),
    ],
)
def test_a_parquet_column_keeps_its_type(transform, spelled, cells, data_type):
    column = filled(transform, in_parquet([cells[0], None], data_type), spelled, PARQUET)["x"]
    assert (column.type, column.to_pylist()) == (data_type, cells)


def test_integers_widen_to_hold_cents():
    assert filled(DOLLARS, in_parquet([3, None], pa.int64()), "$1,200.50", PARQUET)["x"].to_pylist() == [3, 1200.5]


def test_a_workbook_keeps_real_dates_and_numbers():
    days = in_workbook(date(2024, 1, 2))
    assert [row[0] for row in filled(DAYS, days, "03/02/2024", XLSX)] == [datetime(2024, 1, 2), datetime(2024, 2, 3)]
    assert filled(DAYS, days, "03/02/2024", CSV) == ["2024-01-02,Oslo", "2024-02-03,Oslo"]
    assert [row[0] for row in filled(DOLLARS, in_workbook(3.25), "$1,200.50", XLSX)] == [3.25, 1200.5]


def test_a_workbook_loses_no_time_zone():
    content = b"x,town\n2024-01-02T10:00:00+02:00,Oslo\n,Oslo\n"
    cell = filled(ZONED, content, "2024-01-02T10:00:00+02:00", XLSX)[0][0]
    assert numbers(ZONED, in_workbook(cell))[0] == numbers(ZONED, content)[0]


@pytest.mark.parametrize(
    ("transform", "content", "number"),
    [
        (ASSAYS, b"x,town\n1.234,Oslo\n", 1.234),
        (ASSAYS, b"x;town\n1,234;Oslo\n", 1.234),
        (ASSAYS, b'x,town\n"1,230",Oslo\n', 1.23),
        (ASSAYS, in_workbook(1.234), 1.234),
        (DOLLARS, b"x;town\n1,234;Oslo\n", 1.234),
        (DOLLARS, b"x;town\n$1,234;Oslo\n", 1234),
        (DOLLARS, b"x;town\n$1.234,50;Oslo\n", 1234.5),
        (COUNTS, b"x,town\n1.234,Oslo\n", 1234),
    ],
    ids=lambda value: None if isinstance(value, float | int) else "",
)
def test_a_file_is_read_with_its_own_decimal_mark(transform, content, number):
    assert numbers(transform, content)[0] == number


def test_a_column_is_filled_with_its_own_decimal_mark():
    assert filled(ASSAYS, b"x,town\n1.5,Oslo\n,Oslo\n", "2,25", CSV) == ["1.5,Oslo", "2.25,Oslo"]
    assert filled(DOLLARS, b"x;town\n$1,50;Oslo\n;Oslo\n", "$1,200.50", CSV) == ["$1,50;Oslo", "$1.200,50;Oslo"]


def test_thousands_do_not_become_decimals_in_a_workbook():
    content = b"x;town;other;share\n1.234;Oslo;5.678;0,5\n;Oslo;9;1,5\n"
    assert filled(COUNTS, content, "99.001", XLSX) == [("1.234", "Oslo", "5.678", 0.5), ("99.001", "Oslo", 9, 1.5)]


def test_the_guard_of_a_csv_reply_does_not_reach_parquet():
    assert filled(DOLLARS, b"x,town\n$1.00,'+/+\n$2.00,\n", "", PARQUET)["town"].to_pylist() == ["+/+"] * 2


def test_true_and_false_stay_so_where_the_model_has_0_and_1():
    flags = trained_on(lambda row: row % 2)
    content = b"x,town\nFALSE,Oslo\n,Oslo\n"
    assert filled(flags, content, 1, CSV) == ["FALSE,Oslo", "TRUE,Oslo"]
    assert repr(filled(flags, content, 1, PARQUET)["x"].to_pylist()) == "[False, True]"


def test_a_blank_in_another_column_is_null():
    assert filled(DOLLARS, b"x,town,label\n$1.00,Oslo,a\n,Oslo,\n", "$2.00", PARQUET)["label"].to_pylist() == [
        "a",
        None,
    ]


def test_a_note_keeps_its_blank_lines():
    content = b'x,town,note\n$1.00,Oslo,"one\n\n \n""two"""\n\n,Oslo,5\'11"\n\n'
    assert filled(DOLLARS, content, "$2.00", PARQUET)["note"].to_pylist() == ['one\n\n \n"two"', "5'11\""]


def test_a_refusal_advises_only_what_a_call_can_do():
    with pytest.raises(InvalidData, match=r"Line 3.*'<0.3'.* Correct it, or leave the cell empty.$"):
        numbers(trained_on(lambda row: row / 4), b"x,town\n1.5,Oslo\n<0.3,Oslo\n2.5,Oslo\n3.5,Oslo\n")


def test_percentages_and_fractions_are_not_taken_for_each_other():
    percentages = trained_on(lambda row: f"{row / 4}%")
    assert numbers(percentages, in_workbook("7.5%"))[0] == 7.5
    with pytest.raises(Mismatch, match="may be a fraction or a percentage"):
        numbers(percentages, in_workbook(0.075))
    with pytest.raises(Mismatch, match="training data had bare numbers"):
        numbers(trained_on(lambda row: row / 400), b"x,town\n7.5%,Oslo\n")
