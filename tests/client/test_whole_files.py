"""A file that is sent to a model comes back whole, in any format."""

import csv
import gzip
import io
import json
from datetime import date, datetime

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from hypnic import workbook
from hypnic.client.errors import UnknownCellsWarning
from hypnic.client.formats import MEDIA_TYPES
from hypnic.errors import OverLimit
from tests.deployments import bars, npy

HEADER = ["note", "smokes", "id", "marker", "height", "age", "label"]
FILE = (
    b"note,smokes,id,marker,height,age,label\n"
    b'"two\nlines, ""quoted""",,007,+/+,185.00,0030,big\n'
    b"=1+1,0,12345678901234567890,,1.6e2,NA,\n"
    b"-$5.00,1,17,mutant,,41,big\n"
)

pytestmark = pytest.mark.filterwarnings("ignore::hypnic.client.errors.UnknownCellsWarning")


def answer(model, call, format, content=FILE, **options):
    return model.render(call, format, io.BytesIO(content), **options).content


def cells(content, separator=","):
    return list(csv.reader(io.StringIO(content.decode(), newline=""), delimiter=separator))


def sheet(content):
    rows = list(openpyxl.load_workbook(io.BytesIO(content)).active.iter_rows())
    assert {cell.data_type for row in rows for cell in row} <= set("sndb")  # and no f, for a formula
    return [[cell.value for cell in row] for row in rows]


def as_parquet(table):
    parquet.write_table(table, file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("content", [FILE, gzip.compress(FILE)], ids=["plain", "gzip"])
def test_impute_changes_only_the_missing_cells(people_model, content):
    header, first, second, third = cells(answer(people_model, "impute", "csv", content))
    assert header == HEADER
    assert first == ['two\nlines, "quoted"', "1", "007", "'+/+", "185.00", "0030", "big"]
    assert 20 <= int(second.pop(5)) < 70
    assert second == ["'=1+1", "0", "12345678901234567890", "wild", "1.6e2", ""]
    assert float(third.pop(4)) == pytest.approx(185, abs=5)
    assert third == ["-$5.00", "1", "17", "mutant", "41", "big"]


def test_expected_values_are_an_option(people_model):
    assert 0.8 < float(cells(answer(people_model, "impute", "csv", expected=True))[1][1]) < 1


def test_scores_and_labels_follow_the_files_own_columns(people_model):
    alone = json.loads(answer(people_model, "score", "json"))["free_energy"]
    header, *rows = cells(answer(people_model, "score", "csv"))
    assert (header, [float(row[-1]) for row in rows]) == ([*HEADER, "free_energy"], alone)
    assert rows[1][:-1] == ["'=1+1", "0", "12345678901234567890", "", "1.6e2", "NA", ""]
    header, *rows = cells(answer(people_model, "classify", "tsv"), "\t")
    assert header == [*HEADER, "predicted_label", "big", "small"]
    assert [row[6:8] for row in rows] == [["big", "big"], ["", "small"], ["big", "big"]]
    assert cells(answer(people_model, "classify", "csv", answer_only=True))[0] == ["label", "big", "small"]
    assert len(cells(answer(people_model, "encode", "csv"))[0]) == 16


def test_reconstruct_replaces_the_models_columns_but_not_an_unknown_cell(people_model):
    _, *rows = cells(answer(people_model, "reconstruct", "csv"))
    assert [row[2:4] for row in rows] == [["007", "'+/+"], ["12345678901234567890", "wild"], ["17", "mutant"]]
    assert [float(row[4]) for row in rows] == pytest.approx([185, 160, 185], abs=5)


@pytest.mark.parametrize("call", ["impute", "reconstruct", "encode", "classify", "score"])
def test_unknown_cells_are_counted(people_model, call):
    with pytest.warns(UnknownCellsWarning, match=": 1"):
        reply = json.loads(answer(people_model, call, "json"))
    assert reply["unknown_cells"] == 1
    if call in ("impute", "reconstruct"):
        assert reply["rows"][2][1] == "mutant"


def test_an_intensity_past_its_scale_comes_back_untouched(client):
    model = client.train(bars()[0] // 3, kinds="intensity", hidden=[4], epochs=1)
    row = np.r_[100, [85] * 3, [0] * 12]
    with pytest.warns(UnknownCellsWarning):
        assert model.reconstruct(row)[0, 0] == model.impute(row)[0, 0] == 100


def test_a_file_with_decimal_commas_keeps_them(people_model):
    content = b"id;height;marker;smokes;age\n1;160,50;wild;0;-3\n2;;+/+;1;30\n"
    _, first, second = cells(answer(people_model, "impute", "csv", content), ";")
    assert first == ["1", "160,50", "wild", "0", "-3"]
    assert float(second[1].replace(",", ".", 1)) == pytest.approx(185, abs=5)
    assert b"." not in answer(people_model, "score", "csv", content)


def test_a_file_with_no_header_gets_none(people_model):
    assert cells(answer(people_model, "impute", "csv", b"160.0,wild,,33\n")) == [["160.0", "wild", "0", "33"]]


def test_text_becomes_parquet_with_real_types_and_no_guard(people_model):
    table = parquet.read_table(io.BytesIO(answer(people_model, "impute", "parquet")))
    assert list(map(str, table.schema.types)) == ["string", "int64", "string", "string", "double", "int64", "string"]
    assert table["marker"].to_pylist() == ["+/+", "wild", "mutant"]
    assert table["id"].to_pylist() == ["007", "12345678901234567890", "17"]


def test_parquet_keeps_its_types(people_model):
    sent = pa.table(
        {
            "tags": [["a"], []],
            "seen": pa.array([datetime(2024, 1, 2, 3, 4), None], pa.timestamp("ms", "UTC")),
            "height": pa.array([185.1, None], pa.float32()),
            "marker": pa.array([None, "wild"]).dictionary_encode(),
            "smokes": [None, False],
            "age": pa.array([None, 30], pa.int8()),
        }
    )
    table = parquet.read_table(io.BytesIO(answer(people_model, "impute", "parquet", as_parquet(sent))))
    assert table.schema == parquet.read_schema(io.BytesIO(as_parquet(sent)))
    assert table.select(["tags", "seen"]).to_pylist() == sent.select(["tags", "seen"]).to_pylist()
    assert (table["smokes"].to_pylist(), table["marker"].to_pylist()) == ([True, False], ["+/+", "wild"])
    means = parquet.read_table(io.BytesIO(answer(people_model, "impute", "parquet", as_parquet(sent), expected=True)))
    assert 0.5 < means["smokes"][0].as_py() < 1
    first = cells(answer(people_model, "impute", "csv", as_parquet(sent)))[1]
    assert first[:5] == ["['a']", "2024-01-02 03:04:00Z", "185.1", "'+/+", "true"]


def test_a_small_parquet_file_cannot_unpack_to_a_huge_one(people_model, people):
    note = pa.DictionaryArray.from_arrays([0] * 400, ["x" * 2**20])
    for column in (note, pa.ListArray.from_arrays(range(401), note)):
        parquet.write_table(pa.table(people).append_column("note", column), file := io.BytesIO(), store_schema=False)
        with pytest.raises(OverLimit, match="Unpacked"):
            post(people_model, "score", file.getvalue(), "text/csv")


def test_a_workbook_has_numbers_as_numbers_and_text_as_text(people_model):
    content = answer(people_model, "impute", "xlsx", seed=1)
    header, first, second, third = sheet(content)
    assert header == HEADER
    assert first == ['two\nlines, "quoted"', 1, "007", "+/+", 185, 30, "big"]
    assert (second[0], second[2], third[2]) == ("=1+1", "12345678901234567890", 17)
    assert sheet(answer(people_model, "impute", "xlsx", content))[2:] == [second, third]


def test_the_server_writes_the_same_workbook_as_the_client(people_model):
    reply = post(people_model, "impute?seed=1", FILE, MEDIA_TYPES["xlsx"])
    assert sheet(reply.content) == sheet(answer(people_model, "impute", "xlsx", seed=1))


def test_no_text_in_a_workbook_is_a_formula_or_markup():
    texts = ["=A1", "{=A1}", "http://example.com", "<r><t>x</t></r></is><f>A1</f><is><r></r>", "1"]
    table = pa.table({"=name": texts, "day": [date(2024, 2, 29), date(1850, 1, 1), None, None, None]})
    workbook.write(table.schema, [table], file := io.BytesIO())
    header, *rows = sheet(file.getvalue())
    assert (header, [row[0] for row in rows]) == (["=name", "day"], texts)
    assert [row[1] for row in rows[:2]] == [datetime(2024, 2, 29), "1850-01-01"]
    with pytest.raises(OverLimit, match="32,767 characters"):
        workbook.write(table.schema, [pa.table([["x" * 2**15], [None]], schema=table.schema)], io.BytesIO())


def test_sequences_keep_their_names(client):
    sequences = "".join(f">s{row}\n{['ACD-', 'WKDE'][row % 2]}\n" for row in range(40))
    model = client.train(io.StringIO(sequences), hidden=[8], epochs=60, batch_size=10, seed=0)
    sent = b">first one\nAXD-\n>=second\nWK\nDE\n"
    assert answer(model, "impute", "fasta", sent) == b">first one\nACD-\n>=second\nWKDE\n"
    assert [row[0] for row in cells(answer(model, "score", "csv", sent))] == ["name", "first one", "'=second"]


def test_samples_in_tables_have_their_labels_and_arrays_keep_their_shapes(people_model, model):
    rows = people_model.sample(100, seed=2)
    header, *lines = cells(people_model.render("sample", "csv", count=100, seed=2).content)
    assert header == ["height", "marker", "smokes", "age", "label"]
    assert [float(line[0]) for line in lines] == rows[:, 0].tolist()
    assert np.mean([(line[4] == "big") == (float(line[0]) > 172) for line in lines]) > 0.9

    records = json.loads(people_model.render("sample", "json", count=5, seed=2, records=True).content)["rows"]
    assert [record["label"] for record in records] == [line[4] for line in lines[:5]]
    assert len(people_model.score(records)) == 5
    assert set(people_model.frames.sample(20, clamp={"marker": "wild", "height": 160}, seed=0).label[:5]) == {"small"}
    assert cells(people_model.render("sample", "csv", answer_only=True).content)[0] == header[:-1]

    assert len(cells(model.render("sample", "csv", count=1).content)[0]) == 16
    assert model.frames.sample(3, label="down").label.tolist() == ["down"] * 3
    assert cells(answer(model, "classify", "csv", npy(np.zeros((1, 16)))))[0] == ["label", "across", "down"]


def post(model, call, content, accept):
    return model._connection.send("POST", f"/models/{model.id}/{call}", content=content, headers={"Accept": accept})
