"""A second API on the same database, with no broker and little memory: what it follows, and how it bears overload."""

import json
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
import safetensors.numpy

from tests.deployments import Api, Deployment
from tests.servers import free_port, wait_for
from tests.service.problems import refusal

STATED_SECONDS = 2 + 3  # and time for a busy machine
ONE, ENDLESS = {"count": 1}, {"count": 20, "steps": 100_000}

pytestmark = pytest.mark.parametrize("deployment", ["production"], indirect=True, scope="session")


@pytest.fixture(scope="module")
def replica(deployment):
    changes = {"HYPNIC_BROKER_URL": f"redis://127.0.0.1:{free_port()}", "HYPNIC_SERVING_BYTES": str(2**26)}
    home = deployment.home.with_name("replica")
    home.mkdir()
    (home / "admin.key").write_text(deployment.api.key)
    environment = deployment.environment | changes | {"HYPNIC_HOME": str(home)}
    with Deployment(home, [["api", "--port", "8000"]], environment) as server:
        yield server


@pytest.fixture
def far(replica, newcomer):
    """The newcomer, calling the replica."""
    return Api(replica.api.base_url, newcomer.key)


def import_rbm(api, visible=4, hidden=2, bias=0):
    tensors = {"weight": np.random.default_rng(0).normal(0, 0.01, (visible, hidden))}
    tensors |= {"visible_bias": np.full(visible, float(bias)), "hidden_bias": np.zeros(hidden)}
    file = safetensors.numpy.save({f"layers.0.{name}": tensor for name, tensor in tensors.items()})
    return api.ok("POST", "/models", files={"file": file})["id"]


def sample(api, model, body=ONE):
    return api.post(f"/v1/models/{model}/sample", json=body)


@contextmanager
def begun(api, path, body=b"", length=None):
    """A request whose reply is not waited for. Its connection closes at the end."""
    with socket.create_connection((api.base_url.host, api.base_url.port), timeout=60) as connection:
        headers = f"Authorization: Bearer {api.key}\r\nContent-Type: application/json"
        headers += f"\r\nContent-Length: {length or len(body)}"
        connection.sendall(f"POST /v1{path} HTTP/1.1\r\nHost: test\r\n{headers}\r\n\r\n".encode() + body)
        yield connection


def test_what_is_taken_away_stops_at_once_here_and_within_seconds_there(api, newcomer, far):
    deleted, withdrawn, old, new = (import_rbm(newcomer) for _ in range(4))
    guest, revoked = api.new_user(f"guest-of-{newcomer.name}"), api.new_user(newcomer.name, scope="serve")
    newcomer.ok("PATCH", f"/models/{withdrawn}", {"shared": True})
    newcomer.ok("PUT", "/aliases/live", {"model": old})

    def outcomes(url):
        calls = (newcomer, deleted), (guest, withdrawn), (revoked, old), (newcomer, "live")
        replies = [sample(Api(url, user.key), model) for user, model in calls]
        return [reply.headers.get("Hypnic-Model", reply.status_code) for reply in replies]

    assert outcomes(far.base_url) == outcomes(api.base_url) == [deleted, withdrawn, old, old]
    newcomer.ok("DELETE", f"/models/{deleted}")
    newcomer.ok("PATCH", f"/models/{withdrawn}", {"shared": False})
    newcomer.ok("DELETE", f"/keys/{newcomer.everything('/keys')[0]['id']}")
    newcomer.ok("PUT", "/aliases/live", {"model": new})
    assert outcomes(api.base_url) == [404, 404, 401, new]
    wait_for(lambda: outcomes(far.base_url) == [404, 404, 401, new], STATED_SECONDS)


def test_every_call_is_answered_by_one_model_while_an_alias_moves(far):
    cells = {import_rbm(far, bias=bias): cell for bias, cell in ((-50, 0), (50, 1))}
    far.ok("PUT", "/aliases/live", {"model": min(cells)})
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda _: sample(far, "live"), range(200))
        for model in [*cells] * 5:
            far.ok("PUT", "/aliases/live", {"model": model})
            assert sample(far, "live").headers["Hypnic-Model"] == model
    assert all(reply.json()["rows"] == [[cells[reply.headers["Hypnic-Model"]]] * 4] for reply in replies)


def test_bodies_are_counted_before_they_are_read_and_leave_room_for_others(api, newcomer, replica, far, model):
    other = Api(far.base_url, api.new_user(f"after-{newcomer.name}").key)
    own, theirs = import_rbm(far), import_rbm(other)
    with begun(far, f"/models/{own}/encode", length=2**27 + 1) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    with ExitStack() as stalled:

        def stall_until_refused(user, id, length):
            for _ in range(64):  # a call counts for 1 MiB at least, so 32 fit
                stalled.enter_context(begun(user, f"/models/{id}/encode", length=length))
                if not (reply := sample(user, id)).is_success:
                    break
            refusal(reply, 429, "too_many_requests")
            return reply

        refused = stall_until_refused(far, own, 1)
        stall_until_refused(other, theirs, 2**22)
        refusal(crowded := sample(replica.api, model, ONE | {"label": "x" * 3_000_000}), 503, "overloaded")
        assert refused.headers["Retry-After"] == crowded.headers["Retry-After"] == "1"
        assert sample(replica.api, model).is_success
        far.ok("GET", "/jobs")
    wait_for(lambda: sample(far, own).is_success)


def test_long_calls_hold_up_no_short_one_and_end_when_their_callers_leave(replica, far, model):
    large = import_rbm(far, 500, 2000)
    assert sample(far, large).is_success
    path, body = f"/models/{large}/sample", json.dumps(ENDLESS).encode()
    with begun(far, path, body) as first, begun(far, path, body) as second:
        (one_too_many,), _, _ = select.select([first, second], [], [], 60)
        assert one_too_many.recv(12) == b"HTTP/1.1 429"
        assert sample(far, large, {"count": 200, "steps": 20}).is_success
        assert sample(replica.api, model, {"count": 10_000, "steps": 20}).is_success
        assert "limit is 2,000,000" in refusal(sample(far, large, ENDLESS | {"count": 21}), 422, "over_limit")
    wait_for(lambda: any(line.items() >= {"status": 499, "model": large}.items() for line in replica.logged()))
    wait_for(lambda: replica.roots[0].cpu_percent(0.3) < 10, STATED_SECONDS)
    assert [line for line in replica.logged() if line["level"] == "error"] == []


def test_a_seed_gives_the_same_rows_alone_in_a_crowd_and_on_another_replica(api, replica, model):
    bodies = [{"count": 1 + seed % 7, "seed": seed, "label": [None, "down", "across"][seed % 3]} for seed in range(60)]
    with ThreadPoolExecutor(16) as pool:
        crowded = list(pool.map(lambda body: sample(replica.api, model, body).json()["rows"], bodies))
    assert crowded == [sample(api, model, body).json()["rows"] for body in bodies]
