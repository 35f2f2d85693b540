"""The client and the commands keep working when their server is newer. The relay makes a real one look so."""

import json
import pickle
import shlex

import pytest

from hypnic import Client, errors
from hypnic.cli import main
from hypnic.client.errors import JobFailed
from hypnic.client.replies import as_dict
from hypnic.schemas.datasets import ReadingOptions
from hypnic.schemas.jobs import Evaluation, Metric, PretrainRequest, Status, WakeSleepRequest

TABLE = "id,age,smoker,region,label\n" + "".join(
    f"{row},{20 + row * 1.5},{'ny'[row % 2]},{'abc'[row % 3]},{'pq'[row % 2]}\n" for row in range(40)
)


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item)


@pytest.fixture(scope="module")
def named_values(server):
    """Every value of an enum, and every tag of a union, that the API has."""
    schemas = objects_in(server.api.get("/openapi.json").json())
    values = {value for schema in schemas for value in [*schema.get("enum", []), schema.get("const")]}
    assert values >= {"pretrain", "queued", "categorical", "rbm", "full", "ready"}
    return values - {None}


@pytest.fixture(params=["fields", "values"])
def newer(request, relay, named_values):
    """The relay adds a field to every object in a reply. For "values", it also renames every value but `succeeded`."""
    renamed = named_values - {"succeeded"} if request.param == "values" else set()

    def rewrite(_, reply):
        for fields in list(objects_in(reply)):
            fields.update({name: f"new-{value}" for name, value in fields.items() if str(value) in renamed})
            if not all(name.isdecimal() for name in fields):  # a schedule's epochs are not fields
                fields["novelty"] = {"depth": 2}
        return reply

    relay.rewrite = rewrite
    return "new-" if renamed else ""


@pytest.fixture(scope="module")
def trained(admin, tmp_path_factory):
    file = tmp_path_factory.mktemp("newer") / "table.csv"
    file.write_text(TABLE)
    dataset = admin.datasets.upload(file)
    job = admin.jobs.pretrain(dataset=dataset, hidden=[3], epochs=2, learning_rate={"ramp": {1: 0.01, 2: 0.001}})
    evaluation = admin.jobs.evaluate(dataset=dataset, model=job.model, steps=10, draws=0)
    admin.aliases.set("newer", job.wait().model)
    return file, job, evaluation.wait()


@pytest.fixture
def admin_key(server):
    return (server.home / "admin.key").read_text()


@pytest.fixture
def hypnic(relay, admin_key, monkeypatch, capsys):
    monkeypatch.setenv("HYPNIC_URL", relay.url)
    monkeypatch.setenv("HYPNIC_API_KEY", admin_key)

    def run(line):
        status = main.run(shlex.split(line))
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return run


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
def test_every_kind_of_reply_keeps_what_is_new(relay, admin_key, newer, trained):
    file, job, evaluation = trained
    client = Client(relay.url, admin_key)
    job = client.jobs.get(job).refresh()
    evaluation = client.jobs.get(evaluation)
    model = client.models.share(job, False)
    key = client.keys.create("newer")
    collections = client.datasets, client.jobs, client.models, client.aliases, client.keys, client.users, client.workers
    replies = [
        *(next(collection.list()) for collection in collections),
        *(job, evaluation, model, key, next(job.metrics()), next(job.checkpoints()), job.snapshot()),
        client.datasets.upload(file),
        client.datasets.get(job.dataset),
        client.aliases.set("newer", model),
        client.users.me(),
        client.users.allow("newer", weight=2),
        client.workers.resume(next(client.workers.list())),
    ]
    for reply in replies:
        assert reply.novelty == as_dict(reply)["novelty"] == {"depth": 2}
        assert str(reply.id) in repr(reply)
        assert reply.model_dump(mode="json")["id"] == reply.id

    assert (job.kind, key.scope, model.architecture) == (f"{newer}pretrain", f"{newer}full", f"{newer}rbm")
    assert (job.options.epochs, job.options.novelty, job.options.learning_rate.ramp[2]) == (2, {"depth": 2}, 0.001)
    assert job.created_at < job.finished_at
    assert (type(job.result), type(evaluation.result)) == (Metric, Evaluation)
    assert [(run.kind, run.count) for run in model.transform.kinds[1:]] == [
        (f"{newer}binary", 1),
        (f"{newer}categorical", 1),
    ]
    assert client.model(model).sample(2).shape == (2, 3)
    assert client.model(model).classify(file).classes == ["p", "q"]
    assert "metric" in dict(job.events())


def test_every_command_prints_what_is_new(hypnic, newer, trained):
    file, job, _ = trained
    for kind in ("jobs", "models", "aliases", "datasets", "workers", "keys", "users"):
        assert hypnic(kind)
        assert json.loads(hypnic(f"{kind} --json"))[0]["novelty"] == {"depth": 2}
    for line in (f"jobs view {job.id}", "models view newer", f"datasets view {job.dataset}", "users me"):
        assert "novelty.depth" in hypnic(line)
    assert f"kind={newer}categorical" in hypnic("models view newer")
    assert len(hypnic(f"jobs metrics {job.id}").splitlines()) == 2
    assert len(hypnic(f"impute newer {file}").splitlines()) == 41
    assert hypnic(f"train {file} --hidden 2,2 --epochs 1").startswith("model_")
    assert "novelty.depth" in hypnic(f"evaluate newer {job.dataset} -s steps=10 -s draws=0")


def test_a_new_kind_of_job_is_submitted_listed_and_watched(relay, hypnic, trained, capsys):
    _, job, _ = trained
    sweep = {"kind": "sweep", "model": None, "hidden": None, "options": {"trials": 3}, "result": {"best": "job_1"}}

    def rewrite(_, reply):
        for fields in objects_in(reply):
            if fields.get("id") == job.id:
                fields.update(sweep)
        return reply

    relay.rewrite = rewrite
    assert f"{job.id}\tsweep" in hypnic("jobs")
    assert hypnic(f"jobs watch {job.id}").split() == ["best", "job_1"]
    assert main.run(["jobs", "submit", "sweep", "trials=3"]) == 1
    assert "no kind of job 'sweep'" in capsys.readouterr().err
    method, path, _, body = relay.calls[-1]
    assert (method, path, json.loads(body)) == ("POST", "/v1/jobs/sweep", {"trials": 3})


def test_waiting_outlasts_a_new_status_unless_the_job_has_ended(relay, admin_key, trained):
    _, job, _ = trained
    changes = [{"status": "warming", "finished_at": None}] * 3
    relay.rewrite = lambda _, reply: reply | (changes.pop() if changes else {})
    waiting = Client(relay.url, admin_key).jobs.get(job)
    assert (waiting.status, waiting.status.finished, waiting.finished) == ("warming", False, False)
    assert waiting.wait(timeout=60).status is Status.SUCCEEDED
    assert len(relay.calls) == 4

    relay.rewrite = lambda _, reply: reply | {"status": "pruned"}
    with pytest.raises(JobFailed, match="ended as pruned"):
        waiting.refresh().wait(timeout=60)
    assert list(waiting.events()) == list(job.events())
    assert "pruned" not in list(Status)


def test_a_computed_field_has_the_servers_value(relay, relayed, newer, model):
    stored = relayed.models.get(model)
    assert (stored.image_shape, stored.transform.low, stored.transform.high) == ((4, 4, 1), 0, 255)
    assert repr(stored).count("image_shape") == 1


def test_a_reply_with_new_values_can_be_pickled(relay, admin_key, newer, trained):
    model = Client(relay.url, admin_key).models.get("newer")
    assert as_dict(pickle.loads(pickle.dumps(model))) == as_dict(model)


def test_a_new_error_code_is_raised_with_its_code_and_cause(relay, relayed):
    relay.rewrite = lambda _, reply: reply | {"code": "archived", "since": 2}
    with pytest.raises(errors.HypnicError, match="job_0") as raised:
        relayed.jobs.get("job_0")
    assert (raised.value.code, raised.value.status) == ("archived", 404)
    assert errors.HypnicError.code == "internal_error"


def test_options_that_only_the_server_knows_reach_the_upload_and_both_jobs(hypnic, admin, trained, monkeypatch):
    file, *_ = trained
    for schema, name in [(ReadingOptions, "drop"), (PretrainRequest, "batch_size"), (WakeSleepRequest, "batch_size")]:
        monkeypatch.delitem(schema.model_fields, name)

    from_python = admin.train(file, hidden=[2, 2], epochs=1, drop=["age"], batch_size=7).id
    from_shell = hypnic(f"train {file} --hidden 2,2 --epochs 1 --read drop=age --set batch_size=7").strip()
    for id in (from_python, from_shell):
        model = admin.models.get(id)
        jobs = [admin.jobs.get(each.job) for each in (model, admin.models.get(model.parent))]
        assert [job.options.batch_size for job in jobs] == [7, 7]
        assert model.transform.column_names == ["smoker", "region"]


def test_the_server_still_refuses_what_it_does_not_know(client, dataset):
    for fields in ({"novelty": 1}, {"sampler": "new-cd"}, {"device": "new-cpu"}):
        with pytest.raises(errors.InvalidRequest, match=next(iter(fields))):
            client.jobs.pretrain(dataset=dataset, **fields)
