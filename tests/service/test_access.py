import socket
import stat

import httpx2

from tests.deployments import Api, bars
from tests.service.problems import refusal


def calls(api):
    paths = api.get("/openapi.json").json()["paths"]
    return [(method, path) for path in paths for method in paths[path] if path.startswith("/v1/")]


def test_every_call_needs_a_known_key(api):
    anonymous, impostor = httpx2.Client(base_url=api.base_url, trust_env=False), Api(api.base_url, "hypnic_guess")
    assert len(calls(api)) > 20
    for method, path in calls(api):
        for client in (anonymous, impostor):
            response = client.request(method, path.format(id="x"))
            refusal(response, 401, "unauthorized")
            assert response.headers["WWW-Authenticate"] == "Bearer"


def test_an_upload_without_a_key_is_refused_before_it_is_read(deployment):
    with socket.create_connection(("127.0.0.1", deployment.port), timeout=60) as connection:
        headers = "Host: test\r\nContent-Type: multipart/form-data; boundary=x\r\nContent-Length: 1000000"
        connection.sendall(f"POST /v1/datasets HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_another_users_things_do_not_exist(api, newcomer, dataset, trained):
    ids = {"datasets": dataset, "jobs": trained["id"], "models": trained["model"]}
    for method, path in calls(api):
        if "{id}" in path:
            refusal(newcomer.request(method, path.format(id=ids[path.split("/")[2]])), 404, "not_found")
    for resource in ids:
        assert newcomer.everything(f"/{resource}") == []

    own = newcomer.upload(*bars())
    for kind, body in [
        ("pretrain", {"dataset": dataset, "hidden": [2]}),
        ("pretrain", {"dataset": own, "hidden": [2], "validation": dataset}),
        ("wake-sleep", {"dataset": own, "model": trained["model"]}),
    ]:
        refusal(newcomer.post(f"/v1/jobs/{kind}", json=body), 404, "not_found")


def test_only_an_admin_makes_keys(newcomer):
    refusal(newcomer.post("/v1/keys", json={"user": "admin"}), 403, "forbidden")


def test_a_users_second_key_opens_the_same_things(api):
    dataset = api.new_user("twice").upload(*bars())
    assert [each["id"] for each in api.new_user("twice").everything("/datasets")] == [dataset]


def test_nothing_in_the_home_folder_is_open_to_others_and_no_key_is_stored(deployment, trained):
    key = (deployment.home / "admin.key").read_bytes().strip()
    for path in [deployment.home, *deployment.home.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    assert not any(key in path.read_bytes() for path in deployment.home.glob("*.db*"))
