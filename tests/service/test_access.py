import socket
import stat

import httpx2

from tests.deployments import Api, bars
from tests.service.problems import refusal

BODIES = {"patch": {"shared": True}, "put": {"model": "admin"}}


def calls(api):
    paths = api.get("/openapi.json").json()["paths"]
    return [(method, path) for path in paths for method in paths[path] if path.startswith("/v1/")]


def test_every_call_needs_a_known_key(api):
    anonymous, impostor = httpx2.Client(base_url=api.base_url, trust_env=False), Api(api.base_url, "hypnic_guess")
    assert len(calls(api)) > 20
    for method, path in calls(api):
        for client in (anonymous, impostor):
            response = client.request(method, path.format(id="x", name="x"))
            refusal(response, 401, "unauthorized")
            assert response.headers["WWW-Authenticate"] == "Bearer"


def test_an_upload_without_a_key_is_refused_before_it_is_read(deployment):
    with socket.create_connection(("127.0.0.1", deployment.port), timeout=60) as connection:
        headers = "Host: test\r\nContent-Type: multipart/form-data; boundary=x\r\nContent-Length: 1000000"
        connection.sendall(f"POST /v1/datasets HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_another_users_key_opens_nothing_of_yours_or_the_admins(api, newcomer, dataset, trained):
    ids = {"datasets": dataset, "jobs": trained["id"], "models": trained["model"]}
    ids["keys"] = api.ok("POST", "/keys", {"user": "admin"})["id"]
    ids["aliases"] = api.ok("PUT", "/aliases/admin", {"model": trained["model"]})["id"]
    for method, path in calls(api):
        resource = path.split("/")[2]
        response = newcomer.request(method, path.format(id=ids.get(resource), name="admin"), json=BODIES.get(method))
        if resource == "users" or (method, resource) in [("post", "keys"), ("post", "workers")]:
            refusal(response, 403, "forbidden")
        elif "{" in path:
            refusal(response, 404, "not_found")
        else:
            assert response.status_code == (200 if method == "get" else 422), path
            assert not any(id in response.text for id in ids.values()), path

    own = newcomer.upload(*bars())
    for kind, body in [
        ("pretrain", {"dataset": dataset, "hidden": [2]}),
        ("pretrain", {"dataset": own, "hidden": [2], "validation": dataset}),
        *((kind, {"dataset": own, "model": trained["model"]}) for kind in ("wake-sleep", "finetune", "evaluate")),
    ]:
        refusal(newcomer.post(f"/v1/jobs/{kind}", json=body), 404, "not_found")


def test_a_serve_only_key_can_only_ask_a_model_for_answers(api, model):
    server, stranger = api.new_user("admin", scope="serve"), api.new_user("stranger", scope="serve")
    answered = []
    for method, path in calls(api):
        body = {"count": 1} if path.endswith("sample") else {"rows": [[0] * 16]}
        response = server.request(method, path := path.format(id=model, name="admin"), json=body)
        if response.is_success:
            answered.append(path.removeprefix(f"/v1/models/{model}/"))
            refusal(stranger.request(method, path, json=body), 404, "not_found")
        else:
            assert "serve-only" in refusal(response, 403, "forbidden")
    assert sorted(answered) == ["classify", "encode", "impute", "reconstruct", "sample", "score"]


def test_a_shared_model_can_be_used_but_not_changed_until_it_is_withdrawn(api, newcomer):
    model = newcomer.train("pretrain", dataset=newcomer.upload(*bars()), hidden=[4], epochs=1)["model"]
    path, guest = f"/models/{model}", api.new_user(f"guest-of-{newcomer.name}")
    assert newcomer.ok("PATCH", path, {"shared": True})["shared"]
    assert (guest.everything("/models"), guest.everything("/models/shared")[0]["id"]) == ([], model)
    assert len(guest.ok("POST", f"{path}/sample", {"count": 2})["rows"]) == 2
    refusal(guest.patch(f"/v1{path}", json={"shared": False}), 403, "forbidden")
    refusal(guest.delete(f"/v1{path}"), 403, "forbidden")

    job = guest.submit("wake-sleep", dataset=guest.upload(*bars()), model=model, device="cuda")
    assert job["id"] not in refusal(newcomer.delete(f"/v1{path}"), 409, "conflict")
    guest.ok("POST", f"/jobs/{job['id']}/cancel")
    newcomer.ok("PATCH", path, {"shared": False})
    refusal(guest.get(f"/v1{path}"), 404, "not_found")


def test_a_users_second_key_opens_the_same_things(api):
    dataset = api.new_user("twice").upload(*bars())
    assert [each["id"] for each in api.new_user("twice").everything("/datasets")] == [dataset]


def test_nothing_in_the_home_folder_is_open_to_others_and_no_key_is_stored(deployment, trained):
    key = (deployment.home / "admin.key").read_bytes().strip()
    for path in [deployment.home, *deployment.home.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    assert not any(key in path.read_bytes() for path in deployment.home.glob("*.db*"))
