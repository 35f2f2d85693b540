import csv
import gzip
import io

import numpy as np
import pytest
from PIL import Image

from hypnic.service.http.negotiation import acceptable
from hypnic.service.serving.formats import ROW_FORMATS
from tests.deployments import bars, npy
from tests.service.problems import refusal

IMAGES, LABELS = bars(50, seed=9)
ROWS = IMAGES.reshape(-1, 16)
MEDIA_TYPES = tuple(format.media_type for format in ROW_FORMATS)
JSON, NPY, CSV, TSV, PARQUET, XLSX, PNG, FASTA = MEDIA_TYPES


def ask(api, model, call, accept=JSON, **request):
    response = api.post(f"/v1/models/{model}/{call}", headers={"Accept": accept}, **request)
    assert response.is_success, response.text
    assert response.headers["Content-Type"].partition(";")[0] == accept
    return response


def table(response):
    return list(csv.reader(io.StringIO(response.text)))


def trained_on(api, name, text):
    dataset = api.ok("POST", "/datasets", files={"file": (name, text)})["id"]
    return api.train("pretrain", dataset=dataset, hidden=[16], epochs=100, batch_size=20, seed=1)["model"]


@pytest.fixture(scope="session")
def pets(api):
    """Cats are light and purr, and dogs are heavy and do not."""
    noise = np.random.default_rng(0).normal(size=200).round(2)
    lines = [f"=cat,{4 + each / 2:.2f},yes" if row % 2 else f"dog,{30 + each:.2f},no" for row, each in enumerate(noise)]
    return trained_on(api, "pets.csv", "\n".join(["kind,weight,purrs", *lines]))


@pytest.mark.parametrize(
    ("accept", "form"),
    [
        ("", JSON),
        ("*/*", JSON),
        ("text/*", CSV),
        ("*/*, IMAGE/PNG", PNG),
        ("text/csv, application/json", CSV),
        ("application/x-npy, application/json;q=0.5", NPY),
        ("application/json; q=0, */*; q=.2", NPY),
        ("text/html, text/csv;charset=utf-8;q=0.1.2", CSV),
    ],
)
def test_the_form_is_the_one_that_accept_prefers(accept, form):
    assert acceptable(accept, MEDIA_TYPES)[0] == form
    assert acceptable("text/html, image/png;q=0", MEDIA_TYPES) == ()


@pytest.mark.parametrize(
    ("call", "field"),
    [("sample", "rows"), ("reconstruct", "rows"), ("impute", "rows"), ("encode", "rows"), ("score", "free_energy")],
)
def test_json_npy_and_csv_hold_the_same_numbers(api, model, call, field):
    body = {"count": 50} if call == "sample" else {"rows": ROWS.tolist()}
    body |= {"seed": 7} if call in ("sample", "impute") else {}
    as_json, as_npy, as_csv = (ask(api, model, call, form, json=body) for form in (JSON, NPY, CSV))
    expected = np.array(as_json.json()[field], np.float32)
    np.testing.assert_array_equal(np.load(io.BytesIO(as_npy.content)), expected)
    np.testing.assert_array_equal(np.array(table(as_csv)[-50:], np.float32), expected.reshape(50, -1))
    assert as_npy.headers.get("Hypnic-Seed") == ("7" if "seed" in body else None)
    assert as_npy.headers["Hypnic-Model"] == model


def test_a_classification_in_csv_has_the_label_and_a_column_for_each_class(api, model):
    header, *lines = table(ask(api, model, "classify", CSV, json={"rows": ROWS.tolist()}))
    assert (header, [line[0] for line in lines]) == (["label", "across", "down"], LABELS.tolist())


def test_a_picture_has_each_image_in_reading_order(api, model):
    body = {"count": 5, "seed": 1, "across": 3}
    pixels = np.array(Image.open(io.BytesIO(ask(api, model, "sample", PNG, json=body).content)))
    images = np.rint(ask(api, model, "sample", json=body).json()["rows"]).reshape(5, 4, 4)
    assert pixels.shape == (9, 14)
    for place, image in enumerate(images):
        top, left = 5 * (place // 3), 5 * (place % 3)
        np.testing.assert_array_equal(pixels[top : top + 4, left : left + 4], image)


def test_a_file_as_the_body_is_answered_as_its_rows_are(api, model):
    expected = ask(api, model, "encode", json={"rows": ROWS.tolist()}).content
    text = "\n".join(",".join(map(str, row)) for row in ROWS).encode()
    for file in npy(IMAGES), npy(np.asfortranarray(ROWS, ">f4")), gzip.compress(npy(ROWS)), text:
        assert ask(api, model, "encode", content=file).content == expected
    assert ask(api, model, "impute", content=npy(ROWS), params={"seed": 5, "steps": 2}).json()["seed"] == 5
    assert ask(api, model, "encode", content=b"0\n" + text, params={"skip_lines": 1}).content == expected
    path = f"/v1/models/{model}/impute"
    assert "header" in refusal(api.post(f"{path}?header=perhaps", content=text), 422, "invalid_request")
    assert "stepz" in refusal(api.post(f"{path}?stepz=2", content=npy(ROWS)), 422, "invalid_request")
    assert "--data-binary" in refusal(api.post(path, files={"file": text}), 422, "invalid_request")
    assert "Content-Type" in refusal(api.post(path, content='{"rows": []}'), 422, "invalid_request")
    refusal(api.post(path, content=npy(ROWS)[:-1]), 422, "invalid_data")
    refusal(api.post(path, content=npy(ROWS[:, 1:])), 422, "data_mismatch")


def test_a_long_body_and_its_streamed_reply_agree_with_short_ones(api, model):
    short = ask(api, model, "reconstruct", json={"rows": ROWS.tolist()}).json()["rows"]
    long = ask(api, model, "reconstruct", json={"rows": ROWS.tolist() * 1000})
    assert "Content-Length" not in long.headers
    assert long.json()["rows"] == short * 1000
    response = api.post(f"/v1/models/{model}/reconstruct", json={"rows": [*ROWS.tolist() * 100, [0]]})
    assert "rows[5000] has 1 columns" in refusal(response, 422, "data_mismatch")


def test_records_come_back_as_records_with_their_gaps_filled(api, pets):
    records = [{"purrs": "yes", "weight": 4.25}, {"weight": None, "kind": "dog"}]
    cat, dog = ask(api, pets, "impute", json={"rows": records}).json()["rows"]
    assert cat == {"kind": "=cat", "weight": 4.25, "purrs": "yes"}
    assert dog == {"kind": "dog", "weight": pytest.approx(30, abs=8), "purrs": "no"}
    as_lists = ask(api, pets, "impute", json={"rows": records, "records": False}).json()["rows"]
    assert as_lists[0] == ["=cat", 4.25, "yes"]
    assert ask(api, pets, "impute", content=b"purrs,weight,kind\nyes,4.25,\n").json()["rows"] == as_lists[:1]


def test_clamped_cells_are_held_and_text_in_csv_is_no_formula(api, pets):
    body = {"count": 20, "clamp": {"kind": "=cat"}}
    assert {row["kind"] for row in ask(api, pets, "sample", json=body).json()["rows"]} == {"=cat"}
    header, *lines = table(ask(api, pets, "sample", CSV, json=body))
    assert (header, {line[0] for line in lines}) == (["kind", "weight", "purrs"], {"'=cat"})


def test_sequences_come_back_as_fasta(api):
    family = trained_on(
        api, "family.fasta", "".join(f">{row}\n{['ACD-', 'WKDE', 'AKYE'][row % 3]}\n" for row in range(60))
    )
    body = {"count": 3, "seed": 0}
    rows, lines = (
        ask(api, family, "sample", json=body).json()["rows"],
        ask(api, family, "sample", FASTA, json=body).text,
    )
    assert lines.splitlines()[1::2] == ["".join(row) for row in rows]


def test_a_form_that_does_not_suit_the_model_is_refused_with_those_that_do(api, model, pets):
    for id, call, accept in (
        (pets, "sample", NPY),
        (pets, "sample", PNG),
        (model, "sample", FASTA),
        (model, "score", PNG),
    ):
        response = api.post(f"/v1/models/{id}/{call}", json={"count": 1}, headers={"Accept": accept})
        assert CSV in refusal(response, 406, "not_acceptable")
    refusal(api.post(f"/v1/models/{model}/sample", json={"count": 1, "records": True}), 422, "data_mismatch")
