import json

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from hypnic.data.columns.transform import bare
from hypnic.errors import OverLimit
from hypnic.model import Model
from hypnic.schemas.calls import RowsRequest
from hypnic.service.serving.parsing import MAX_ACTIVATIONS, BodyParser
from tests.deployments import bars, npy
from tests.servers import wait_for
from tests.service.problems import refusal

IMAGES, LABELS = bars(50, seed=9)
ROWS = IMAGES.reshape(-1, 16)
AS_JSON = {"Content-Type": "application/json"}
ROW_CALLS = ["reconstruct", "impute", "encode", "classify", "score"]


def test_labels_come_back_in_the_users_spelling(api, model):
    reply = api.ok("POST", f"/models/{model}/classify", {"rows": ROWS.tolist()})
    assert reply["labels"] == LABELS.tolist()
    assert reply["classes"] == ["across", "down"]
    np.testing.assert_allclose(np.sum(reply["probabilities"], 1), 1, atol=1e-6)


def test_reconstructions_come_back_in_the_users_units(api, model):
    rows = np.array(api.ok("POST", f"/models/{model}/reconstruct", {"rows": ROWS.tolist()})["rows"])
    assert np.abs(rows - ROWS).max() < 40


def test_familiar_rows_score_lower_than_noise(api, model):
    noise = np.random.default_rng(0).permuted(ROWS, axis=1)
    real, shuffled = (api.ok("POST", f"/models/{model}/score", {"rows": rows.tolist()}) for rows in (ROWS, noise))
    assert np.mean(real["free_energy"]) < np.mean(shuffled["free_energy"])


@pytest.mark.parametrize(("label", "axis"), [("across", 2), ("down", 1)])
def test_samples_have_the_label_asked_for(api, model, label, axis):
    rows = np.array(api.ok("POST", f"/models/{model}/sample", {"count": 100, "label": label, "seed": 0})["rows"])
    assert (rows.reshape(-1, 4, 4) > 128).all(axis).any(1).mean() > 0.7


def test_the_echoed_seed_repeats_the_samples(api, model):
    first, other = (api.ok("POST", f"/models/{model}/sample", {"count": 5}) for _ in range(2))
    assert api.ok("POST", f"/models/{model}/sample", {"count": 5, "seed": first["seed"]}) == first != other


def test_downloaded_weights_answer_as_the_server_does(api, model):
    content = api.get(f"/v1/models/{model}/weights").content
    shapes = {name: tensor.shape for name, tensor in safetensors.numpy.load(content).items()}
    assert (shapes["layers.0.weight"], shapes["layers.0.generative_weight"]) == ((16, 24), (24, 16))
    assert (shapes["layers.1.weight"], shapes["labels.weight"]) == ((24, 48), (2, 48))
    served = api.ok("POST", f"/models/{model}/encode", {"rows": ROWS.tolist()})["rows"]
    np.testing.assert_allclose(Model.from_bytes(content).encode(ROWS), served, atol=1e-6)


def test_the_hidden_half_of_a_bar_is_filled_in(api, model):
    rows = [[255, 255, None, float("nan"), *[0] * 12]]
    response = api.post(f"/v1/models/{model}/impute", content=json.dumps({"rows": rows}), headers=AS_JSON)
    (row,) = response.json()["rows"]
    assert (row[:2], row[4:]) == ([255, 255], [0] * 12)
    assert min(row[2:4]) > 128


def test_states_are_drawn_where_they_are_asked_for(api, model):
    def cells(**options):
        return set(np.ravel(api.ok("POST", f"/models/{model}/sample", {"count": 20, "seed": 0, **options})["rows"]))

    assert cells() == cells(output="states") == {0, 255}
    assert cells() != cells(output="probabilities") != cells(output="probabilities", temperature=2)


def test_a_job_answers_from_its_latest_checkpoint(api, newcomer, endless, trained):
    def source(api, job):
        response = api.post(f"/v1/models/{job['id']}/reconstruct", json={"rows": ROWS.tolist()})
        assert response.status_code in (200, 409), response.text
        return response.headers.get("Hypnic-Model")

    running, queued = endless(), endless()
    first = wait_for(lambda: source(newcomer, running))
    assert first.startswith(f"{running['id']}/checkpoints/")
    wait_for(lambda: source(newcomer, running) != first)
    assert source(newcomer, queued) is None
    assert source(api, trained) == trained["model"]
    refusal(api.post(f"/v1/models/{running['id']}/sample", json={"count": 1}), 404, "not_found")


@pytest.mark.parametrize("call", ROW_CALLS)
def test_one_row_of_zeros_is_valid(api, model, call):
    assert len(next(iter(api.ok("POST", f"/models/{model}/{call}", {"rows": [[0] * 16]}).values()))) == 1


@pytest.mark.parametrize("call", ROW_CALLS)
@pytest.mark.parametrize(
    ("rows", "code", "cause"),
    [
        ([[0] * 16, [0] * 15], "data_mismatch", "rows[1] has 15 columns, and the model takes 16"),
        ([[0] * 15 + [float("inf")]], "invalid_data", "rows[0][15] is infinite"),
        ([["dark"] * 16], "invalid_data", "'dark'"),
        ([[10**400] * 16], "invalid_data", "must be a number"),
        ([[256] * 16], "data_mismatch", "256 is out of range"),
        ([[-1] * 16], "data_mismatch", "-1 is out of range"),
        ([[0.9] * 16], "data_mismatch", "fractions of 1"),
        ([0] * 16, "invalid_data", "list of rows"),
        ([], "invalid_request", "rows: List should have at least 1 item"),
        (float("nan"), "invalid_request", "rows: Input should be a valid list"),
    ],
)
def test_bad_rows_are_refused_with_the_cause(api, model, call, rows, code, cause):
    response = api.post(f"/v1/models/{model}/{call}", content=json.dumps({"rows": rows}), headers=AS_JSON)
    assert cause in refusal(response, 422, code)


@pytest.mark.parametrize(
    ("body", "code", "cause"),
    [
        ({"count": 1, "label": "diagonal"}, "data_mismatch", "'diagonal'. Its labels are 'across', 'down'"),
        ({"count": 1, "steps": 0}, "invalid_request", "steps"),
        ({"count": 0}, "invalid_request", "count"),
        ({"count": 10_000, "steps": 10_000}, "over_limit", "count × steps"),
        ({"count": 1, "lable": "down"}, "invalid_request", "lable"),
    ],
)
def test_bad_sample_requests_are_refused_with_the_cause(api, model, body, code, cause):
    assert cause in refusal(api.post(f"/v1/models/{model}/sample", json=body), 422, code)


def test_too_many_rows_are_refused(api, model):
    path, rows = f"/v1/models/{model}/encode", 50_000_000 // 48 + 1
    response = api.post(path, content=b'{"rows": [%s[]]}' % (b"[],  " * rows), headers=AS_JSON)
    assert f"{rows - 1:,} rows" in refusal(response, 422, "over_limit")
    refusal(api.post(path, content=npy(np.zeros((rows, 16), np.uint8))), 422, "over_limit")


def test_a_long_json_body_is_counted_before_it_is_parsed_and_its_text_is_not():
    transform = bare(2, 0).model_copy(update={"column_names": ["a", "b"], "other_columns": ["note"]})
    parser = BodyParser(RowsRequest, {}, True, transform, MAX_ACTIVATIONS // 1000)
    record = {"a": 0, "b": 1, "note": '\\"[{,\\' * 1000}
    assert len(parser.parse(json.dumps({"rows": [record] * 1000}).encode()).cells.values) == 1000
    for unfinished in b"{} ," * 2**21, b"0.5," * 2**21, b"[" * 2**23:
        with pytest.raises(OverLimit, match="1,000 rows"):
            parser.parse(b'{"rows": [' + unfinished)


ANY_TEXT = st.text(st.characters(), max_size=5)  # with NUL and half surrogate pairs
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | ANY_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ANY_TEXT | st.sampled_from(["steps", "1"]), inner),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.data())
def test_no_body_causes_a_server_error(api, dataset, model, data):
    path, body = data.draw(
        st.sampled_from(
            [
                (f"models/{model}/sample", {"count": 1, "label": "down", "seed": 0, "temperature": 1, "clamp": None}),
                (f"models/{model}/impute", {"rows": [[None] * 16], "steps": 1, "records": False}),
                (f"models/{model}/encode", {"rows": [[0] * 16]}),
                ("keys", {"user": "someone"}),
                ("jobs/wake-sleep", {"dataset": dataset, "model": "none", "momentum": 0, "validation": 0}),
            ]
        )
    )
    body = body | {data.draw(st.sampled_from(sorted(body)) | ANY_TEXT): data.draw(ANY_JSON)}
    response = api.post(f"/v1/{path}", content=json.dumps(body), headers=AS_JSON)
    assert response.status_code < 500, body
