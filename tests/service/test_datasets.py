import gzip

import numpy as np
import pytest

from tests.deployments import bars, npy
from tests.service.problems import refusal


def test_the_reply_describes_the_data(api, dataset):
    reply = api.ok("GET", f"/datasets/{dataset}")
    described = {"rows": 400, "columns": 16, "classes": ["across", "down"], "row_shape": [4, 4], "maximum": 255}
    assert reply.items() >= described.items()


def test_the_label_column_is_not_counted(newcomer):
    files = {"file": ("table.csv.gz", gzip.compress(b"a,kind,b\n0,7,1\n1,3,0\n"))}
    reply = newcomer.ok("POST", "/datasets", files=files, data={"label_column": "kind"})
    assert (
        reply.items() >= {"name": "table.csv.gz", "columns": 2, "column_names": ["a", "b"], "classes": [3, 7]}.items()
    )


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"file": b""}, "empty"),
        ({"file": npy(bars()[0])[:-5]}, "truncated"),
        ({"file": npy(np.array([[0, np.inf]]))}, "row 1, column 1 is inf"),
        ({"file": npy(np.eye(3)), "labels": npy(np.arange(2))}, "2 labels"),
    ],
    ids=["empty", "truncated", "infinite", "too few labels"],
)
def test_a_bad_file_is_refused_and_leaves_nothing(newcomer, files, cause):
    assert cause in refusal(newcomer.post("/v1/datasets", files=files), 422, "invalid_data").lower()
    assert newcomer.everything("/datasets") == []


def test_the_reply_says_how_the_file_was_read_and_options_override_it(newcomer):
    text = "Survey\nid;age;smoker;town;n\n1;30,5;yes;Oslo;2\n2;-1;no;Rome;1\n3;41;no;Lima;1\n"
    options = {"drop": "town", "weight_column": "n", "missing": "-1", "header": "true"}
    options["kinds"] = ["smoker:categorical", "age:gaussian"]
    reply = newcomer.ok("POST", "/datasets", files={"file": text.encode()}, data=options)
    assert reply.items() >= {"column_names": ["age", "smoker"], "missing": 1, "weighted": True}.items()
    assert reply["kinds"][0].items() >= {"kind": "gaussian", "minimum": 30.5, "maximum": 41}.items()
    assert reply["kinds"][1] == {"kind": "categorical", "count": 1, "values": ["no", "yes"]}
    reading = reply["reading"]
    assert reading.items() >= {"header": True, "separator": ";", "decimal": ",", "skip_lines": 1}.items()
    assert [each["column"] for each in reading["left_out"]] == ["id", "town"]
    assert newcomer.ok("GET", f"/datasets/{reply['id']}") == reply


def test_wide_data_is_short_in_a_list(newcomer):
    pixels = newcomer.post("/v1/datasets", files={"file": npy(np.eye(2, 100_000, dtype=np.uint8))})
    assert len(pixels.content) < 1000
    genes = ",".join(f"gene{number}" for number in range(2000)) + "\n" + ",".join(map(str, range(2000, 0, -1)))
    assert len(newcomer.ok("POST", "/datasets", files={"file": genes.encode()})["column_names"]) == 2000
    assert len(newcomer.get("/v1/datasets").content) < 1000


def test_a_misspelt_field_does_not_lose_the_labels(newcomer):
    response = newcomer.post("/v1/datasets", files={"file": npy(np.eye(2)), "label": npy(np.arange(2))})
    assert refusal(response, 422, "invalid_request").startswith("label: ")


def test_a_path_sent_in_place_of_a_file_is_explained(newcomer):
    assert "file=@PATH" in refusal(newcomer.post("/v1/datasets", data={"file": "rows.csv"}), 422, "invalid_request")


def test_an_upload_past_the_limit_is_refused(newcomer):
    response = newcomer.post("/v1/datasets", files={"file": bytes(2**23)})
    assert "8,388,608 bytes" in refusal(response, 413, "body_too_large")


def test_lists_page_newest_first(newcomer):
    ids = [newcomer.upload(np.eye(2)) for _ in range(5)]
    assert [each["id"] for each in newcomer.everything("/datasets", limit=2)] == ids[::-1]
    assert newcomer.ok("GET", "/datasets", params={"limit": 5})["has_more"] is False


def test_a_data_set_cannot_be_deleted_from_under_a_job(newcomer, endless):
    job = endless()
    path = f"/v1/datasets/{job['dataset']}"
    assert job["id"] in refusal(newcomer.delete(path), 409, "conflict")
    newcomer.ok("POST", f"/jobs/{job['id']}/cancel")
    newcomer.finished(job)
    assert newcomer.delete(path).status_code == 204
    refusal(newcomer.get(path), 404, "not_found")
