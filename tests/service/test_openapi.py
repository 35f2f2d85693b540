import json

import numpy as np
from playwright.sync_api import expect, sync_playwright

from tests.servers import need
from tests.service.problems import refusal


def test_every_example_runs(api):
    document = api.get("/openapi.json").json()
    ids = {"DATASET_ID": api.upload(np.eye(4), np.arange(4) % 2), "MODEL_ID": ""}
    ran = 0
    for path, methods in document["paths"].items():  # pretraining comes before all that needs a model
        if body := methods.get("post", {}).get("requestBody", {}).get("content", {}).get("application/json"):
            name = body["schema"].get("$ref", "").rpartition("/")[2]
            schema = document["components"]["schemas"].get(name, body["schema"])
            example = {name: ids.get(str(value), value) for name, value in schema["examples"][0].items()}
            reply = api.ok("POST", path.removeprefix("/v1").format(id=ids["MODEL_ID"]), example)
            if "/jobs/" in path:
                job = api.finished(reply)
                assert job["status"] == "succeeded"
                ids["MODEL_ID"] = job["model"] or ids["MODEL_ID"]
            ran += 1
    assert ran == 12


def test_the_docs_page_works_with_no_other_host(api):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=need("chromium")).new_page()
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(str(api.base_url.join("/docs")))
        expect(page.get_by_text("/v1/jobs/wake-sleep")).to_be_visible(timeout=60_000)
    assert [url for url in requested if not url.startswith(str(api.base_url))] == []


def test_errors_from_the_framework_are_problem_documents_too(api):
    refusal(api.get("/v1/nothing"), 404, "not_found")
    refusal(api.put("/v1/jobs"), 405, "method_not_allowed")
    as_json = {"Content-Type": "application/json"}
    assert "not JSON" in refusal(api.post("/v1/keys", content="{", headers=as_json), 422, "invalid_request")
    assert "Content-Type" in refusal(api.post("/v1/keys", content=json.dumps({"user": "a"})), 422, "invalid_request")
    refusal(api.post("/v1/keys", content="[" * 100_000, headers=as_json), 400, "bad_request")
    refusal(api.post("/v1/keys", content=iter([b" " * 2**20, b"{}"]), headers=as_json), 413, "body_too_large")
