from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.deployments import bars
from tests.service.problems import refusal


@pytest.fixture
def copies(api, newcomer, model):
    """Two models of the newcomer's."""
    file = api.get(f"/v1/models/{model}/weights").content
    return [newcomer.ok("POST", "/models", files={"file": file})["id"] for _ in range(2)]


@pytest.mark.parametrize("name", ["digits", "digits@production", "2.0_b-c@v1.2"])
def test_an_alias_stands_for_its_model_until_it_is_moved_or_deleted(newcomer, copies, name):
    for model in copies:
        assert newcomer.ok("PUT", f"/aliases/{name}", {"model": model})["model"] == model
        assert newcomer.ok("GET", f"/models/{name}")["id"] == model
    (alias,) = newcomer.everything("/aliases")
    assert alias == newcomer.ok("GET", f"/aliases/{name}")
    assert name in refusal(newcomer.delete(f"/v1/models/{copies[1]}"), 409, "conflict")
    assert "give its id" in refusal(newcomer.delete(f"/v1/models/{name}"), 404, "not_found")
    newcomer.ok("DELETE", f"/aliases/{name}")
    refusal(newcomer.get(f"/v1/models/{name}"), 404, "not_found")
    newcomer.ok("DELETE", f"/models/{copies[1]}")


def test_of_those_who_expect_the_same_model_only_one_moves_the_alias(newcomer, copies):
    old, new = copies
    newcomer.ok("PUT", "/aliases/live", {"model": old})
    with ThreadPoolExecutor(6) as pool:
        moves = pool.map(lambda _: newcomer.put("/v1/aliases/live", json={"model": new, "expected": old}), range(6))
    assert sorted(move.status_code for move in moves) == [200] + [409] * 5


def test_a_name_that_could_be_mistaken_is_refused(newcomer, copies):
    for name in ["shared", "model_1", "job_1", "a@", "@a", "a@b@c", "a b", "a%00", "a%0A", "é", "a" * 65]:
        refusal(newcomer.put(f"/v1/aliases/{name}", json={"model": copies[0]}), 422, "invalid_request")


def test_an_alias_of_a_shared_model_gives_no_more_than_the_sharing_does(api, newcomer, copies):
    guest, path = api.new_user(f"guest-of-{newcomer.name}"), f"/models/{copies[0]}"
    refusal(guest.put("/v1/aliases/theirs", json={"model": copies[0]}), 404, "not_found")
    newcomer.ok("PATCH", path, {"shared": True})
    guest.ok("PUT", "/aliases/theirs", {"model": copies[0]})
    assert [user.ok("GET", path)["own"] for user in (newcomer, guest)] == [True, False]
    guest.ok("POST", "/models/theirs/sample", {"count": 1})
    newcomer.ok("PATCH", path, {"shared": False})
    assert "alias theirs" in refusal(guest.post("/v1/models/theirs/sample", json={"count": 1}), 404, "not_found")
    newcomer.ok("DELETE", path)
    assert guest.everything("/aliases") == []


def test_a_job_keeps_the_model_that_its_alias_named(newcomer, copies):
    newcomer.ok("PUT", "/aliases/live", {"model": copies[0]})
    job = newcomer.submit("wake-sleep", dataset=newcomer.upload(*bars()), model="live", epochs=1)
    newcomer.ok("PUT", "/aliases/live", {"model": copies[1]})
    assert newcomer.finished(job).items() >= {"status": "succeeded", "parent": copies[0]}.items()
