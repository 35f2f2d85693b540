from concurrent.futures import ThreadPoolExecutor

from tests.deployments import bars, npy
from tests.service.problems import refusal


def test_a_user_is_made_once_and_a_change_keeps_the_rest(api):
    made = api.ok("POST", "/users", {"name": "group-a", "weight": 2, "max_running": 1})
    refusal(api.post("/v1/users", json={"name": "group-a"}), 409, "conflict")
    changed = api.ok("PATCH", "/users/group-a", {"max_running": None})
    assert changed == made | {"max_running": None} == api.new_user("group-a").ok("GET", "/me")
    assert changed in api.everything("/users", limit=3)
    assert "weight" in refusal(api.patch("/v1/users/group-a", json={"weight": 0}), 422, "invalid_request")
    refusal(api.patch("/v1/users/nobody", json={}), 404, "not_found")


def test_keys_are_listed_without_their_secrets_and_revoked_at_once(api, newcomer):
    second = api.new_user(newcomer.name, scope="serve", label="search page")
    listed = newcomer.everything("/keys")
    assert [(key["scope"], key["label"]) for key in listed] == [("serve", "search page"), ("full", "")]
    assert all(key in api.everything("/keys") and "key" not in key for key in listed)
    newcomer.ok("DELETE", f"/keys/{listed[0]['id']}")
    refusal(second.get("/v1/me"), 401, "unauthorized")
    assert newcomer.everything("/keys") == listed[1:]


def test_revoking_a_user_also_ends_their_streams(api, newcomer):
    job = newcomer.submit("pretrain", dataset=newcomer.upload(*bars()), hidden=[2], device="cuda")
    newcomer.ok("POST", f"/jobs/{job['id']}/pause")
    with newcomer.sse(f"/v1/jobs/{job['id']}/events") as stream:
        events = iter(stream)
        assert next(events).json()["status"] == "queued"
        api.ok("DELETE", f"/users/{newcomer.name}/keys")
        assert [event.json()["status"] for event in events] == ["paused"]
    refusal(newcomer.get("/v1/me"), 401, "unauthorized")


def test_a_user_queues_no_more_than_their_limit(api, newcomer):
    api.ok("PATCH", f"/users/{newcomer.name}", {"max_queued": 1, "max_running": 0})
    request = {"dataset": newcomer.upload(*bars()), "hidden": [2]}
    job = newcomer.submit("pretrain", **request)
    assert job["waiting"]["code"] == "running_limit"
    newcomer.ok("POST", f"/jobs/{job['id']}/pause")
    assert "limit is 1" in refusal(newcomer.post("/v1/jobs/pretrain", json=request), 429, "over_quota")


def test_uploads_that_race_keep_to_the_limit_and_deleting_gives_the_bytes_back(api, newcomer):
    api.ok("PATCH", f"/users/{newcomer.name}", {"max_bytes": 15_000})
    files = {"file": npy(bars()[0])}  # 6,400 cells
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: newcomer.post("/v1/datasets", files=files), range(6)))
    assert sorted(reply.status_code for reply in replies) == [201] * 2 + [429] * 4
    for dataset in newcomer.everything("/datasets"):
        assert newcomer.ok("GET", "/me")["usage"]["bytes"] > 6400
        newcomer.ok("DELETE", f"/datasets/{dataset['id']}")
    assert newcomer.ok("GET", "/me")["usage"]["bytes"] == 0
