"""A call that is cut into parts gives what it would in one."""

import csv
import gzip
import io
import json
import struct

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from hypnic import errors
from hypnic.client import cutting, joining
from tests.deployments import bars, npy

READERS = {
    "csv": bytes,
    "json": json.loads,
    "npy": lambda content: np.load(io.BytesIO(content)).tolist(),
    "parquet": lambda content: parquet.read_table(io.BytesIO(content)),
    "xlsx": lambda content: pd.read_excel(io.BytesIO(content), engine="openpyxl").to_csv(),
}


@pytest.fixture
def same_in_parts(monkeypatch, relay, relayed):
    def check(model, call, format, content=None, **options):
        def answer():
            relay.calls.clear()
            rows = None if content is None else io.BytesIO(content)
            return READERS[format](relayed.model(model).render(call, format, rows, **options).content)

        whole = answer()
        assert len(relay.calls) == 1
        for name, size in {"TEXT_BYTES": 500, "ARRAY_BYTES": 500, "TABLE_CELLS": 150, "SAMPLES": 33}.items():
            monkeypatch.setattr(cutting, name, size)
        assert answer() == whole
        assert len(relay.calls) > 2

    return check


@pytest.fixture(scope="module")
def gappy(people):
    rows = people[:70].assign(note='say "hi",\nthen go')
    hidden = np.random.default_rng(0).random(rows.shape) < 0.2
    return rows.mask(hidden)


@pytest.mark.parametrize("format", ["csv", "json", "parquet", "xlsx"])
@pytest.mark.parametrize("clamp", [None, {"marker": "wild"}])
def test_samples(same_in_parts, people_model, format, clamp):
    same_in_parts(people_model, "sample", format, count=100, seed=5, clamp=clamp)


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: rows.to_csv(index=False).encode(),
        lambda rows: gzip.compress(rows.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode() + b"\r\n" * 9),
        lambda rows: b"# A comment\n\n" + rows.drop(columns="note").to_csv(index=False, sep="\t").encode(),
        lambda rows: rows.drop(columns="note").to_csv(index=False, lineterminator="\r").encode("utf-8-sig"),
        lambda rows: rows.to_parquet(row_group_size=40),
    ],
    ids=["csv", "gzip and semicolons", "comment and tabs", "old Mac", "parquet"],
)
def test_imputing_a_table(same_in_parts, people_model, gappy, save):
    same_in_parts(people_model, "impute", "csv", save(gappy), seed=5, expected=True)


def test_utf_16(same_in_parts, people_model, gappy):
    same_in_parts(people_model, "impute", "csv", gappy.to_csv(index=False).encode("utf-16"), seed=5, encoding="utf-16")


@pytest.mark.parametrize("format", ["csv", "json", "parquet", "xlsx"])
def test_classifying_a_table(same_in_parts, people_model, gappy, format):
    same_in_parts(people_model, "classify", format, gappy.to_csv(index=False).encode())


@pytest.mark.parametrize(
    "save",
    [
        npy,
        lambda images: npy(np.asfortranarray(images)),
        lambda images: struct.pack(">4B3I", 0, 0, 8, 3, *images.shape) + images.astype("u1").tobytes(),
    ],
    ids=["npy", "npy by columns", "idx"],
)
def test_arrays(same_in_parts, model, save):
    same_in_parts(model, "reconstruct", "npy", save(bars(100)[0]))


def test_the_seed_that_the_server_chose_repeats_a_long_call(people_model, monkeypatch, tmp_path):
    monkeypatch.setattr(cutting, "SAMPLES", 7)
    saved = people_model.save("sample", tmp_path / "rows.csv", count=20)
    monkeypatch.undo()
    assert saved.rows == 20
    assert (tmp_path / "rows.csv").read_bytes() == people_model.render("sample", "csv", count=20, seed=saved.seed)[0]


def test_a_file_past_the_servers_limit_is_cut_until_it_fits(people_model, gappy):
    rows = io.StringIO(gappy[:25].dropna().to_csv(index=False) + "".join(["0,160,small,wild,0,30,\n"] * 30))
    assert len(people_model.impute(rows, steps=100_000)) == len(gappy[:25].dropna()) + 30


def test_a_workbook_past_the_limit_is_refused_with_advice(people_model, people):
    people[:30].to_excel(file := io.BytesIO(), index=False)
    with pytest.raises(errors.OverLimit, match="This format goes in one call"):
        people_model.impute(io.BytesIO(file.getvalue()), steps=100_000)


def test_a_fault_in_a_later_part_says_where_and_leaves_no_file(people_model, people, monkeypatch, tmp_path):
    monkeypatch.setattr(cutting, "TEXT_BYTES", 5000)
    rows = io.StringIO(people.to_csv(index=False) + "1,2\n")
    with pytest.raises(errors.InvalidData, match=r"has 2 columns.*follows your first 3\d\d rows"):
        people_model.save("score", tmp_path / "scores.csv", rows)
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(errors.InvalidData, match="truncated or damaged"):
        people_model.score(io.BytesIO(npy(np.zeros((1000, 4)))[:-1]))


def test_parts_are_joined_in_a_type_that_holds_them_all():
    parts = []
    for numbers, mixed in ([1], [1]), ([1.5], ["many"]):
        parquet.write_table(pa.table({"numbers": numbers, "mixed": mixed}), file := io.BytesIO())
        parts.append(file.getvalue())
    joining.join("parquet", iter(parts), file := io.BytesIO())
    assert parquet.read_table(file).to_pydict() == {"numbers": [1, 1.5], "mixed": ["1", "many"]}


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(*[st.text('a,"\n ', max_size=4)] * 2), min_size=2, max_size=12), st.integers(1, 40))
def test_text_is_cut_between_rows_and_each_part_has_the_header(rows, size):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    found = []
    with cutting.file_cutter(io.BytesIO(text.getvalue().encode()), {}) as cutter:
        start = 0
        while start < cutter.length:
            part = cutter.cut(start, size)
            header, *lines = map(tuple, csv.reader(io.TextIOWrapper(part.rows, newline="")))
            assert header == rows[0]
            found += lines
            cutter.follow({"header": True, "skip_lines": 0})
            start = part.end
    assert found == rows[1:]


def test_fasta_is_cut_between_sequences():
    with cutting.file_cutter(io.BytesIO(b">a\nAC\nGT\n>b\nAC\nGA\n"), {}) as cutter:
        first = cutter.cut(0, 14)
        cutter.follow({})
        assert [first.rows.read(), cutter.cut(first.end, 14).rows.read()] == [b">a\nAC\nGT\n", b">b\nAC\nGA\n"]
