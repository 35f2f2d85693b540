import csv as csv_module
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hypnic.data.columns.cells import to_cells
from hypnic.data.columns.coder import coder_for
from hypnic.data.columns.transform import fit, profile
from hypnic.data.readers.request import read_file
from hypnic.data.writers import rows as write
from hypnic.errors import Mismatch, OverLimit
from tests.data.files import idx, npy, parquet, read

PEOPLE = fit(profile(read("id,age,town,label\n" + "1,30.5,Oslo,a\n2,41,=Rome(),b\n3,50,Oslo,a\n" * 10)))
HAPLOTYPES = "".join(f"Real HG{row} {row % 2} 1\n" for row in range(20))


def sent(transform, content, max_cells=1000):
    content = content.encode() if isinstance(content, str) else content
    return coder_for(transform).spell(to_cells(transform, read_file(transform, content, max_cells=max_cells).rows))


@pytest.mark.parametrize(
    "content",
    [
        "town,notes,age\nOslo,x,123456.789\n,y,7\n",
        "123456.789,Oslo\n7,NA\n",
        gzip.compress(b"age;town\n123456,789;OSLO\n7;\n", mtime=0),
        parquet(pd.DataFrame({"town": ["Oslo", None], "age": [123456.789, 7]})),
    ],
    ids=["named", "bare", "gzip", "parquet"],
)
def test_a_file_is_matched_to_the_models_columns_and_keeps_its_digits(content):
    assert sent(PEOPLE, content).tolist() == [[123456.789, "Oslo"], [7, None]]


def test_a_file_laid_out_as_the_training_file_needs_no_header():
    assert sent(fit(profile(read(HAPLOTYPES))), "Real HG1 0 1\n").tolist() == [[0, 1]]


@pytest.mark.parametrize("save", [npy, idx])
def test_images_must_have_the_models_shape(save):
    images = np.arange(0, 240, 20, np.uint8).reshape(2, 2, 3)
    transform = fit(profile(read(npy(images))))
    assert sent(transform, save(images)).tolist() == images.reshape(2, 6).tolist()
    with pytest.raises(Mismatch, match=r"shape \[3, 2\]"):
        sent(transform, save(images.reshape(2, 3, 2)))
    with pytest.raises(Mismatch, match=r"one row as \[1, 6\]"):
        sent(transform, npy(images[0].ravel()))
    with pytest.raises(OverLimit, match="11 cells"):
        sent(transform, save(images), max_cells=11)


def test_every_row_is_answered_and_the_uploads_missing_values_stay_missing():
    transform = fit(profile(read("a,b\n5,-999\n4,1.5\n", missing=["-999"])))
    np.testing.assert_array_equal(sent(transform, "A,b\n,\n5,-999\n\n,\n"), [[np.nan] * 2, [5, np.nan], [np.nan] * 2])
    assert np.isnan(to_cells(transform, [[5, -999]])[0, 1])


def test_booleans_cross_formats():
    frame = pd.DataFrame({"ok": [True, False], "n": [1.5, 2.5]})
    as_text, as_parquet = frame.to_csv(index=False), parquet(frame)
    assert sent(fit(profile(read(as_text))), as_parquet)[:, 0].tolist() == ["True", "False"]
    assert sent(fit(profile(read(as_parquet))), as_text)[:, 0].tolist() == [1, 0]


def test_a_file_that_lacks_a_column_is_refused():
    with pytest.raises(Mismatch, match="column 'town', and the file has 'age', 'city'"):
        sent(PEOPLE, "age,city\n1,Oslo\n")


def test_what_is_written_as_csv_reads_back():
    rows = np.array([[30.5, "=Rome()"], [-2, "Oslo"]], object)
    assert (content := write.csv(PEOPLE.column_names, rows)) == b"age,town\r\n30.5,'=Rome()\r\n-2,Oslo\r\n"
    assert sent(PEOPLE, content).tolist() == rows.tolist()
    assert write.csv(["a", "b"], np.float32([[10, 0.1], [-0.5, 100]]), header=False) == b"10,0.1\r\n-0.5,100\r\n"


@settings(derandomize=True, deadline=None)
@given(st.text('=+-@\t\r\n ",;a(', min_size=2))
def test_no_name_or_cell_is_a_formula(text):
    content = write.csv([text], np.array([[text]], object)).decode()
    for (cell,) in csv_module.reader(io.StringIO(content, newline="")):
        assert cell.removeprefix("'") == text
        assert not cell.startswith(tuple("=+-@\t\r"))


def test_what_is_written_as_fasta_reads_back():
    transform = fit(profile(read(">a\nAC-\n>b\nTGG\n")))
    assert (write.is_sequence(transform), write.is_sequence(PEOPLE)) == (True, False)
    assert (
        content := write.fasta(rows := coder_for(transform).spell(to_cells(transform, ["TC-", "aAA"])), names=[5, 6])
    ) == b">5\nTC-\n>6\nAAA\n"
    assert sent(transform, content + b">7\nnXa\n").tolist() == [*rows.tolist(), [None, None, "A"]]
