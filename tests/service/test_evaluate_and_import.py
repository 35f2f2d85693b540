import numpy as np
import pytest
import safetensors.numpy

from hypnic.model import Model
from tests.deployments import bars, npy
from tests.engine import reference
from tests.service.problems import refusal

RANDOM = np.random.default_rng(0)
RBM = {
    "layers.0.weight": RANDOM.normal(size=(6, 4)),
    "layers.0.visible_bias": RANDOM.normal(size=6),
    "layers.0.hidden_bias": RANDOM.normal(size=4),
}
ROWS = RANDOM.integers(0, 2, (30, 6))


def imported(api, content):
    return api.ok("POST", "/models", files={"file": content})


def test_an_imported_rbm_gets_its_true_likelihood_by_each_method(api):
    model, dataset = imported(api, safetensors.numpy.save(RBM)), api.upload(ROWS)
    truth = reference.Network(RBM).log_likelihoods(ROWS).mean()
    assert (model["architecture"], model["hidden"], model["job"]) == ("rbm", [4], None)

    exact = api.train("evaluate", dataset=dataset, model=model["id"])
    annealed = api.train("evaluate", dataset=dataset, model=model["id"], enumerate=False, steps=500, seed=0)["result"]

    assert (exact["model"], exact["parent"], exact["progress"]["fraction"]) == (None, model["id"], 1)
    assert [exact["result"][name] for name in ("method", "nature", "error_rate")] == ["enumeration", "exact", None]
    assert exact["result"]["log_likelihood"] == pytest.approx(truth, abs=1e-4)
    assert (annealed["method"], annealed["nature"]) == ("ais", "estimate")
    assert annealed["interval"][0] < annealed["log_likelihood"] < annealed["interval"][1]
    assert annealed["log_likelihood"] == pytest.approx(truth, abs=0.05)
    refusal(api.post(f"/v1/jobs/{exact['id']}/snapshot"), 409, "conflict")


def test_labels_are_matched_by_spelling_and_counted_as_classify_gives_them(api, model):
    images = np.random.default_rng(0).integers(0, 256, (50, 16))
    chosen = api.ok("POST", f"/models/{model}/classify", {"rows": images.tolist()})["labels"]

    result = api.train("evaluate", dataset=api.upload(images, np.array(["down"] * 50)), model=model)["result"]

    assert (result["classes"], result["error_rate"]) == (["across", "down"], chosen.count("across") / 50)
    assert result["confusion"] == [[0, 0], [chosen.count("across"), chosen.count("down")]]
    assert result["log_likelihood"] is result["method"] is None
    assert "fully off or on" in result["why_no_likelihood"]


def test_an_evaluation_waits_for_its_model_and_needs_no_labels(api, dataset):
    training = api.submit("pretrain", dataset=dataset, hidden=[30, 30], batch_size=20, seed=1)
    result = api.train("evaluate", dataset=api.upload(bars(50, 1)[0]), model=training["model"], steps=500)["result"]
    assert (result["method"], result["nature"], result["confusion"]) == ("variational_bound", "bound", None)
    assert -40 < result["log_likelihood"] < -np.log(8) + 0.3


def test_a_paused_evaluation_goes_on_to_the_same_result(api):
    model = imported(api, safetensors.numpy.save(RBM))["id"]
    request = {"dataset": api.upload(ROWS), "model": model, "enumerate": False, "steps": 20_000, "seed": 0}
    api.reaches(job := api.submit("evaluate", **request), "running")
    api.ok("POST", f"/jobs/{job['id']}/pause")
    assert api.reaches(job, "paused")["progress"]["fraction"] < 1
    api.ok("POST", f"/jobs/{job['id']}/resume")
    assert api.finished(job)["result"] == api.train("evaluate", **request)["result"]


def test_an_export_serves_the_same_with_no_server_and_on_being_imported(api, newcomer, dataset, model):
    tuned, rows = api.train("finetune", dataset=dataset, model=model, epochs=2)["model"], bars(5)[0].reshape(5, 16)
    content = api.get(f"/v1/models/{tuned}/weights").content
    copy, local = imported(newcomer, content), Model.from_bytes(content)

    shape = "architecture", "hidden", "label_group", "finetuned", "transform"
    assert [copy[name] for name in shape] == [api.ok("GET", f"/models/{tuned}")[name] for name in shape]
    assert newcomer.get(f"/v1/models/{copy['id']}/weights").content == content
    served = newcomer.ok("POST", f"/models/{copy['id']}/classify", {"rows": rows.tolist()})
    assert served["probabilities"] == pytest.approx(local.classify(rows)[1], abs=1e-5)
    newcomer.train("wake-sleep", dataset=newcomer.upload(*bars()), model=copy["id"], epochs=1)


def test_a_bad_file_is_refused_and_leaves_nothing(newcomer):
    infinite = safetensors.numpy.save(RBM | {"layers.0.hidden_bias": np.full(4, np.inf)})
    for content, cause in (b"\x80\x04pickle", "not a whole safetensors"), (infinite, "hidden_bias holds inf"):
        assert cause in refusal(newcomer.post("/v1/models", files={"file": content}), 422, "invalid_data")
    assert newcomer.everything("/models") == []


def test_samples_are_checked_against_training_rows_only_for_their_owner(api, newcomer, dataset, pretrained):
    model, fresh = pretrained["model"], bars(seed=1)
    api.ok("PATCH", f"/models/{model}", {"shared": True})
    own, others = (
        each.train("evaluate", dataset=each.upload(*fresh), model=model, enumerate=False, steps=10, seed=0)
        for each in (api, newcomer)
    )
    api.ok("PATCH", f"/models/{model}", {"shared": False})

    samples = own["result"]["samples"]
    assert (own["options"]["training"], others["options"]["training"]) == (dataset, None)
    assert (samples["count"], samples["read_as_asked"] > 0.7) == (1000, True)
    assert [samples["ink_ratio"], samples["nearer_to_training"]] == pytest.approx([1, 0.5], abs=0.15)
    assert others["result"]["samples"] == samples | {"nearer_to_training": None, "training_distance_ratio": None}


def test_a_real_columns_likelihood_is_a_density_in_its_own_units(api):
    rows = np.random.default_rng(0).normal([-5000, 0.3], [1000, 0.01], (1000, 2))
    dataset = api.ok("POST", "/datasets", files={"file": npy(rows)}, data={"kinds": "gaussian"})["id"]
    job = api.train("pretrain", dataset=dataset, hidden=[3], epochs=10, seed=0)
    result = api.train("evaluate", dataset=dataset, model=job["model"], draws=0)["result"]

    assert (job["options"]["precision"], result["nature"], result["samples"]) == ("float32", "exact", None)
    assert result["log_likelihood"] == pytest.approx(-np.log(2 * np.pi * np.e * rows.std(0).prod()), abs=0.02)


@pytest.mark.parametrize("kinds", [["pretrain", "wake-sleep", "finetune"], ["wake-sleep"]], ids=["dbn", "helmholtz"])
def test_a_mixed_table_with_gaps_trains_and_its_export_serves_alike(api, kinds):
    random = np.random.default_rng(0)
    lines = ["height,town,smoker,label"] + [
        f"{random.normal(150 + 40 * big, 3):.1f},{'' if row % 7 == 0 else ['Ayr', 'Ely', 'Rye'][big * 2 or row % 2]},"
        f"{['no', 'yes'][big]},{['small', 'big'][big]}"
        for row, big in enumerate(random.integers(2, size=300))
    ]
    dataset, start = api.ok("POST", "/datasets", files={"file": "\n".join(lines).encode()})["id"], {"hidden": [12, 12]}
    for kind in kinds:
        start = {"model": api.train(kind, dataset=dataset, epochs=100, seed=0, **start)["model"]}
    path, rows = f"/models/{start['model']}", [[None, "Rye", "yes"], [150, None, None]]

    (tall, short) = filled = api.ok("POST", f"{path}/impute", {"rows": rows, "seed": 1})["rows"]

    assert (tall[0] > 180, short[1] in ("Ayr", "Ely"), short[2]) == (True, True, "no")
    export = api.get(f"/v1{path}/weights").content
    assert Model.from_bytes(export).impute(rows, seed=1).tolist() == filled
    assert api.get(f"/v1/models/{imported(api, export)['id']}/weights").content == export
    result = api.train("evaluate", dataset=dataset, draws=0, **start)["result"]
    assert (result["log_likelihood"] < 0, result["why_no_likelihood"]) == (True, None)


def test_the_training_rows_uploaded_again_do_not_pass_for_held_out_ones(api, model):
    result = api.train("evaluate", dataset=api.upload(*bars()), model=model, enumerate=False, steps=10)["result"]
    assert result["samples"]["nearer_to_training"] is None
