"""What is sent again after a mishap, and what is raised."""

import numpy as np
import pytest

from hypnic import Client, errors
from hypnic.client import connection
from hypnic.client.errors import Unreachable
from tests.deployments import bars, npy

OUTAGE = ["reply lost"] * (connection.RETRIES + 1)


def test_a_submission_whose_reply_is_lost_makes_one_job(relay, relayed, client, dataset):
    before = {job.id for job in client.jobs.list()}
    relay.mishaps += ["reply lost", "bad gateway", "reply cut", "busy"]
    job = relayed.jobs.pretrain(dataset=dataset.id, hidden=[2], epochs=1)
    assert len(relay.calls) == 5
    assert {job.id for job in client.jobs.list()} - before == {job.id}


def test_an_upload_is_sent_again_only_if_it_cannot_have_been_taken(relay, relayed, client):
    before = len(list(client.datasets.list()))
    relay.mishaps += ["busy", "reply lost"]
    with pytest.raises(Unreachable, match="may have acted"):
        relayed.datasets.upload(*bars(20))
    assert len(list(client.datasets.list())) == before + 1


def test_a_file_is_sent_whole_each_time(relay, relayed, model, tmp_path):
    (file := tmp_path / "rows").write_bytes(npy(rows := bars(5)[0]))
    relay.mishaps += ["busy", "reply cut"]
    np.testing.assert_array_equal(relayed.model(model.id).encode(file), model.encode(rows))
    assert [body for *_, body in relay.calls] == [file.read_bytes()] * 3


def test_waiting_outlasts_an_outage_that_one_call_does_not(relay, relayed, dataset, capsys):
    job = relayed.jobs.pretrain(dataset=dataset.id, hidden=[2], epochs=1)
    relay.mishaps += OUTAGE * 3
    with pytest.raises(Unreachable):
        relayed.jobs.get(job.id)
    assert job.wait().status == "succeeded"
    assert capsys.readouterr().err == "The server does not answer. Waiting for it.\nThe server answers again.\n"


def test_a_broken_stream_loses_and_repeats_no_event(relay, relayed, client, dataset):
    job = client.jobs.pretrain(dataset=dataset.id, hidden=[2], epochs=8).wait()
    broken = relayed.jobs.get(job.id)
    relay.mishaps += [None, "reply cut"] * 2
    events = list(broken.events())
    assert events == list(job.events())
    assert [data["epoch"] for name, data in events if name == "metric"] == list(range(1, 9))


def test_a_broken_download_leaves_the_old_file(relay, relayed, model, tmp_path):
    (file := tmp_path / "model").write_text("old")
    relay.mishaps.append("reply cut")
    with pytest.raises(Unreachable):
        relayed.models.download(model.id, file)
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(file, "old")]


@pytest.mark.parametrize(("limit", "calls"), [(None, 3), (7, 3), (4, 2), (3, 1)])
def test_pages_are_fetched_until_the_limit(admin, relay, monkeypatch, limit, calls):
    keys = [admin.keys.create(f"pages-{limit}") for _ in range(7)]
    monkeypatch.setattr(connection, "PAGE_SIZE", 3)
    listed = Client(relay.url, keys[0].key).keys.list(limit)
    assert [key.id for key in listed] == [key.id for key in reversed(keys)][:limit]
    assert len(relay.calls) == calls


def test_a_problem_is_raised_as_its_own_class_and_not_tried_again(admin, relay, relayed, model, dataset):
    admin.users.allow((poor := admin.keys.create("poor")).user, max_bytes=0)
    refusals = [
        (errors.NotFound, "job_0", lambda: relayed.jobs.get("job_0")),
        (errors.Forbidden, "admin", lambda: relayed.keys.create("another")),
        (errors.Unauthorized, "not known", lambda: Client(relay.url, "hypnic_0").users.me()),
        (errors.InvalidRequest, "epocs", lambda: relayed.jobs.pretrain(dataset=dataset.id, hidden=[2], epocs=1)),
        (errors.Mismatch, "across", lambda: relayed.model(model.id).sample(label="up")),
        (errors.OverQuota, "", lambda: Client(relay.url, poor.key).datasets.upload(*bars(20))),
    ]
    for kind, words, call in refusals:
        with pytest.raises(errors.HypnicError) as raised:
            call()
        assert (type(raised.value), words in str(raised.value)) == (kind, True)
    assert len(relay.calls) == len(refusals)


@pytest.mark.parametrize("id", ["", "..", "a/cancel", "a?b", "a\n"])
def test_an_id_cannot_change_the_call(relay, relayed, id):
    with pytest.raises(errors.NotFound):
        relayed.jobs.delete(id)
    assert not relay.calls


def test_a_proxy_in_the_environment_never_sees_a_plain_key(relay, admin, key, monkeypatch):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, relay.url)
    monkeypatch.setenv("no_proxy", "")
    assert Client(admin.url, key).users.me().name == "python"
    assert not relay.calls


def test_tls_goes_through_the_proxy_in_the_environment(relay, admin, key, monkeypatch):
    monkeypatch.setenv("https_proxy", relay.url)
    monkeypatch.setenv("no_proxy", "")
    relay.mishaps += ["bad gateway"] * (connection.RETRIES + 1)
    with pytest.raises(Unreachable):
        Client(admin.url.replace("http", "https"), key).users.me()
    assert {(method, headers["Authorization"]) for method, _, headers, _ in relay.calls} == {("CONNECT", None)}


@pytest.mark.parametrize("url", ["server:80", "ftp://server", "http://", "http://a:b@server", "http://server:99999"])
def test_a_bad_address_is_named_before_any_call(url):
    with pytest.raises(errors.InvalidRequest, match="HYPNIC_URL"):
        Client(url, "key")
