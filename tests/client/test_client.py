import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from hypnic import Client, errors
from hypnic.client import cutting
from hypnic.client.errors import JobFailed
from hypnic.model import Model
from tests.deployments import bars, npy

ENDLESS = {"hidden": [200], "epochs": 100_000, "batch_size": 1, "learning_rate": 0.001}


def test_the_client_loads_neither_torch_nor_pandas():
    check = "import sys; from hypnic import Client; print(*{'torch', 'pandas', 'sklearn', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).split() == []


def test_training_runs_both_jobs_with_their_own_options(client, model):
    second = client.jobs.get(client.models.get(model.id).job)
    first = client.jobs.get(client.models.get(second.parent).job)
    described = [(job.kind, job.options.epochs, job.options.seed) for job in (first, second)]
    assert described == [("pretrain", 60, 1), ("wake-sleep", 20, 1)]


def test_one_layer_gets_no_wake_sleep(client, dataset):
    assert [job.kind for job in client.jobs.pipeline(dataset.id, hidden=np.array([2]), epochs=np.int8(1))] == [
        "pretrain"
    ]


def test_half_a_pipeline_is_not_left_running(client, dataset):
    with pytest.raises(errors.InvalidRequest, match="epochs"):
        client.jobs.pipeline(dataset.id, **ENDLESS | {"hidden": [9, 9]}, wake_sleep={"epochs": 0})
    with pytest.raises(JobFailed, match="cancelled"):
        next(client.jobs.list()).wait(timeout=60)


def test_answers_are_those_of_the_downloaded_model(client, model, tmp_path):
    client.models.download(model.id, tmp_path / "model")
    here, (images, labels) = Model.load(tmp_path / "model"), bars(30, seed=5)
    rows = images.reshape(30, 16)
    np.testing.assert_array_equal(model.sample(3, label="down", seed=4), here.sample(3, label="down", seed=4))
    for remote, local in [(model.reconstruct, here.reconstruct), (model.encode, here.encode)]:
        np.testing.assert_array_equal(remote(images), local(rows), strict=True)
    np.testing.assert_array_equal(model.score(rows.tolist()), here.free_energy(rows))
    np.testing.assert_array_equal(model.score(rows[0]), here.free_energy(rows[:1]))
    found = model.classify(images)
    assert (found.labels == labels).mean() > 0.9
    np.testing.assert_array_equal(np.array(found.classes)[found.probabilities.argmax(1)], found.labels)
    imported = client.model(client.models.upload(tmp_path / "model").id)
    np.testing.assert_array_equal(imported.encode(rows), model.encode(rows))


def test_known_cells_stay_in_imputed_and_clamped_rows(model):
    row = np.r_[[255.0] * 4, [np.nan] * 12]
    for filled in (model.impute([row, row]), model.sample(2, clamp=row)):
        assert filled.shape == (2, 16)
        assert (filled[:, :4] == 255).all()
        assert np.isfinite(filled).all()


def test_rows_travel_in_binary_and_in_batches(relay, relayed, model, monkeypatch):
    images = bars(10)[0]
    whole = model.encode(images)
    monkeypatch.setattr(cutting, "ARRAY_BYTES", 4 * 16)
    np.testing.assert_array_equal(relayed.model(model.id).encode(images), whole)
    assert [body for *_, body in relay.calls] == [npy(images[start : start + 4]) for start in (0, 4, 8)]


def test_a_batch_that_is_too_large_is_halved(relay, relayed, model):
    images = bars(10)[0]
    relay.mishaps.append("over limit")
    np.testing.assert_array_equal(relayed.model(model.id).classify(images).labels, model.classify(images).labels)
    assert [len(np.load(io.BytesIO(body))) for *_, body in relay.calls] == [10, 5, 5]


def test_batches_draw_what_one_call_would(model, monkeypatch):
    rows = model.sample(50, seed=1)
    monkeypatch.setattr(cutting, "SAMPLES", 20)
    np.testing.assert_array_equal(rows, model.sample(50, seed=1))
    assert len(rows) == 50
    assert (rows[:20] != rows[20:40]).any()


def test_one_image_an_open_file_and_shuffled_numbered_columns_are_understood(model):
    image = bars(1)[0][0]
    frame = pd.DataFrame(image.reshape(1, 16))[np.random.default_rng(0).permutation(16)]
    for form in (image, io.BytesIO(npy(image[None])), frame, frame.iloc[0]):
        np.testing.assert_array_equal(model.encode(form), model.encode(image[None]))
    with pytest.raises(errors.Mismatch):
        model.encode(image.reshape(2, 8))


def test_an_object_stands_for_its_id(client, model, dataset):
    job = client.jobs.get(client.models.get(model).job)
    assert client.aliases.set("by-job", job).model == client.models.share("by-job", False).id == model.id
    assert client.model(client.models.get(job)) == model
    assert client.jobs.evaluate(dataset=dataset, model=job, steps=10).wait().parent == model.id


def test_a_slip_is_caught_before_the_upload(relay, relayed):
    for cause, options in [("epocs", {"epocs": 3}), ("label column", {"labels": "outcome"})]:
        with pytest.raises(errors.InvalidRequest, match=cause):
            relayed.train({"outcome": [0, 1]}, **options)
    assert {(method, path) for method, path, *_ in relay.calls} == {("GET", "/openapi.json")}


def test_a_rendering_gives_the_seed_that_repeats_it(model):
    content, seed = model.render("sample", "png", count=6, across=3)
    assert Image.open(io.BytesIO(content)).width > Image.open(io.BytesIO(content)).height
    assert model.render("sample", "png", count=6, across=3, seed=seed).content == content


def test_a_frame_goes_by_column_name_and_keeps_its_spelling(client):
    random = np.random.default_rng(0)
    tall = random.random(300) < 0.5
    frame = pd.DataFrame({"height": 160 + 25 * tall + random.normal(size=300), "code": np.where(tall, "007", "7")})
    frame["team"], frame.loc[0, "code"] = np.where(tall, "big", "small"), None
    model = client.train(
        frame, label_column="team", kinds={"height": "gaussian"}, hidden=range(8, 9), epochs=60, batch_size=10, seed=0
    )
    assert client.models.get(model.id).transform.column_names == ["height", "code"]
    assert (model.classify(frame[["code", "height"]]).labels == frame.team).mean() > 0.95
    assert model.impute([{"height": 185.0}, {"height": 160.0}]).tolist() == [[185, "007"], [160, "7"]]
    assert model.render("sample", "csv", count=1).content.split()[0] == b"height,code,team"
    samples = model.sample(4, clamp={"code": "007"}, seed=0)
    assert set(samples[:, 1]) == {"007"}
    assert set(model.classify(samples).labels) == {"big"}
    for clamp in (frame[["code", "height"]].head(2).tail(1), frame[["code", "height"]].iloc[1]):
        assert model.sample(clamp=clamp).tolist() == [[frame.height[1], frame.code[1]]]
    assert model.impute({"height": 185, "code": pd.NA}).tolist() == [[185, "007"]]
    with pytest.raises(errors.Mismatch, match="code"):
        model.classify(frame[["height"]])


def test_a_serve_only_key_uses_a_model_by_its_alias(admin, client, model):
    client.aliases.set("bars@live", model.id)
    with pytest.raises(errors.Conflict):
        client.aliases.set("bars@live", model.id, expected="model_0")
    served = Client(admin.url, admin.keys.create("python", scope="serve").key).model("bars@live")
    np.testing.assert_array_equal(served.sample(seed=1), model.sample(seed=1))


def test_a_job_outlasts_a_timeout_and_its_failure_carries_it(client, dataset):
    job = client.jobs.pretrain(dataset=dataset, **ENDLESS)
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.1)
    assert not job.refresh().status.finished
    with pytest.raises(JobFailed) as raised:
        job.cancel().wait()
    assert raised.value.job.status == job.status == "cancelled"
