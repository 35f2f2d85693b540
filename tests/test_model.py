"""The model and its file. Format 1 is written out by hand here, and must open in every later release."""

import json
from contextlib import suppress
from itertools import groupby, pairwise

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from hypnic.engine.stepping import finish
from hypnic.errors import InvalidData, Mismatch
from hypnic.model import Model
from hypnic.model.file import check_values, read, write

TRANSFORM = {
    "columns": 1,
    "row_shape": [1],
    "column_names": ["ink"],
    "classes": ["blank", "full"],
    "low": 0.0,
    "high": 255.0,
    "whole_numbers": True,
}
TENSORS = {
    "layers.0.weight": [[40]],
    "layers.0.hidden_bias": [-20],
    "layers.0.generative_weight": [[80]],
    "layers.0.visible_bias": [-40],
    "layers.1.weight": [[40]],
    "layers.1.hidden_bias": [-20],
    "layers.1.visible_bias": [-20],
    "labels.weight": [[-40], [40]],
    "labels.bias": [20, -20],
    "starts.means": [[0], [1]],
    "starts.shares": [0.5, 0.5],
}


CLASSIFIER = {  # which disagrees with the label group
    "classifier.0.weight": [[40]],
    "classifier.0.bias": [-20],
    "classifier.1.weight": [[40]],
    "classifier.1.bias": [-20],
    "classifier.2.weight": [[40, -40]],
    "classifier.2.bias": [-20, 20],
}
HELMHOLTZ = {name: values for name, values in TENSORS.items() if name.startswith("layers.")}
HELMHOLTZ |= {"layers.1.generative_weight": [[40]], "prior.bias": [30]}
RBM = {"layers.0.weight": [[80], [80]], "layers.0.visible_bias": [-40, -40], "layers.0.hidden_bias": [-60]}
MANY = {"means": (203, 1), "shares": 203, "labels": (203, 2)}
MANY_LABELS = {"labels.weight": np.zeros((5000, 1)), "labels.bias": np.zeros(5000)}


def model_file(tensors=TENSORS, format=1, **transform):
    arrays = {name: np.array(values, np.float32) for name, values in tensors.items() if values is not None}
    return safetensors.numpy.save(
        arrays, {"hypnic": json.dumps({"format": format, "transform": TRANSFORM | transform})}
    )


def header_only(header):
    return len(text := json.dumps(header).encode()).to_bytes(8, "little") + text


def test_format_1_answers_in_the_users_units_and_spelling():
    model = Model.from_bytes(model_file())
    assert model.classify([[0], [255]])[0] == ["blank", "full"]
    assert model.reconstruct([[10], [240]]).round().tolist() == [[0], [255]]
    assert model.sample(2, label="full", steps=5, seed=0).round().tolist() == [[255], [255]]


@pytest.mark.parametrize("tensors", [TENSORS, TENSORS | CLASSIFIER, HELMHOLTZ | CLASSIFIER])
def test_saving_loses_nothing(tensors):
    saved = safetensors.numpy.load(write(read(model_file(tensors))))
    clusters = {"starts.labels": [[1, 0], [0, 1]]} if "starts.means" in tensors else {}
    assert {name: tensor.tolist() for name, tensor in saved.items()} == tensors | clusters


def test_a_later_format_is_refused():
    with pytest.raises(InvalidData, match="later Hypnic"):
        Model.from_bytes(model_file(format=4))


def test_a_classifier_answers_classify_and_nothing_else():
    model = Model.from_bytes(model_file(TENSORS | CLASSIFIER))
    assert model.classify([[0], [255]])[0] == ["full", "blank"]
    assert model.sample(1, label="full").round().tolist() == [[255]]


def test_a_helmholtz_machine_with_a_classifier_draws_rows_but_not_by_label():
    model = Model.from_bytes(model_file(HELMHOLTZ | CLASSIFIER))
    assert model.sample(2).round().tolist() == [[255], [255]]
    with pytest.raises(Mismatch, match="Only the model's classifier"):
        model.sample(1, label="full")


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_three_bare_tensors_are_an_rbm_of_0_to_1(tmp_path, dtype):
    safetensors.numpy.save_file({name: np.array(values, dtype) for name, values in RBM.items()}, tmp_path / "rbm")
    assert Model.load(tmp_path / "rbm").reconstruct([[1, 0], [0, 0]]).round().tolist() == [[1, 1], [0, 0]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a whole safetensors file"),
        (model_file()[:-1], "not a whole safetensors file"),
        (model_file({"W": [[1]]}), r"no tensor layers.0.weight. It has \['W'\]"),
        (model_file(TENSORS | {"labels.bias": None}), "no tensor labels.bias"),
        (model_file(TENSORS | {"layers.3.weight": [[1]]}), "belong to no model.*layers.3.weight"),
        (model_file(RBM | {"layers.0.weight": [[1, 1]]}, classes=[]), r"visible_bias has the shape \[2\], where \[1\]"),
        (model_file(RBM | {"layers.0.weight": [[], []]}), "matrix that is not empty"),
        (model_file(classes=[2**70, 1]), "past 64 bits"),
        (model_file(classes=[float("nan"), 1.5]), "not finite"),
        (model_file(high=1e-50), "fit a float32"),
        (header_only({"w": {"dtype": "F32", "shape": [0, 2**62, 2**62], "data_offsets": [0, 0]}}), "not a whole"),
        (model_file(TENSORS | {"layers.1.weight": [[np.nan]]}), "layers.1.weight holds nan"),
        (model_file(TENSORS | {"starts.shares": [1, 1]}), "sum to 1"),
        (model_file(TENSORS | {"starts.labels": [[1, 0], [1, 0]]}), "each class a cluster"),
        (model_file(TENSORS | {f"starts.{name}": np.ones(shape) for name, shape in MANY.items()}), "may have 202"),
        (model_file(TENSORS | MANY_LABELS | {"starts.means": np.zeros((5000, 1))}), "may have 4,096"),
        (safetensors.numpy.save({name: np.float32(each) for name, each in (RBM | MANY_LABELS).items()}), "4,096"),
        (model_file(RBM), "take 2 units"),
        (model_file(classes=["a", "a"]), "listed twice"),
        (model_file(classes=["a"]), "2 labels"),
        (model_file(low=255), "`low` must be below"),
        (model_file(low=None), "metadata is damaged. transform.*low"),
        (safetensors.numpy.save({name: np.array(values) for name, values in RBM.items()}), "floating-point"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(content, cause):
    with pytest.raises(InvalidData, match=cause):
        check_values(read(content))


def test_a_classifier_over_hidden_units_of_another_kind_is_refused():
    content = write(read(model_file(TENSORS | CLASSIFIER)))
    with pytest.raises(InvalidData, match="classifier needs Bernoulli"):
        read(content.replace(b'"bernoulli\\"', b'"softmax\\"  '))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, len(model_file(TENSORS | CLASSIFIER)) - 1), st.sampled_from(b'\x00\xff019"-,[]{}eF'))
def test_a_file_with_a_changed_byte_is_refused_or_gives_finite_answers(place, byte):
    content = bytearray(model_file(TENSORS | CLASSIFIER))
    content[place] = byte
    with suppress(InvalidData):
        check_values(parts := read(bytes(content)))
        assert np.isfinite(Model(parts).sample(1, steps=1)).all()


def test_a_classifiers_labels_count_toward_the_width_that_limits_a_call():
    wide = {"classifier.2.weight": np.zeros((1, 50)), "classifier.2.bias": np.zeros(50)}
    assert read(model_file(HELMHOLTZ | CLASSIFIER | wide, classes=list(range(50)))).width == 50


def wide_model(**options):
    random, shapes = np.random.default_rng(0), {"weight": (300, 300), "visible_bias": 300, "hidden_bias": 300}
    tensors = {f"layers.0.{name}": random.normal(0, 0.3, shape) for name, shape in shapes.items()}
    return Model.from_bytes(safetensors.numpy.save(tensors), **options), tensors


@pytest.mark.parametrize(("precision", "tolerance"), [("auto", 1e-3), ("float32", 1e-5)])
def test_a_reconstruction_is_that_of_the_exported_weights(precision, tolerance):
    (model, tensors), rows = wide_model(precision=precision), np.random.default_rng(1).random((70, 300))
    weight, visible_bias, hidden_bias = tensors.values()
    expected = expit(expit(rows @ weight + hidden_bias) @ weight.T + visible_bias)
    for _ in range(3):  # run, recorded and replayed
        assert np.abs(model.reconstruct(rows) - expected).max() < tolerance


@pytest.mark.parametrize("precision", ["auto", "float32"])
def test_requests_run_together_get_what_they_would_alone(precision):
    (model, _), random = wide_model(precision=precision), np.random.default_rng(1)
    requests = [model.prepare_sample(count, seed=count, steps=5, output="probabilities") for count in (1, 30, 3, 300)]
    requests += [model.prepare_pass("reconstruct", random.random((count, 300))) for count in (1, 30, 3)]
    for _, group in groupby(requests, lambda request: request.batch_key):
        group = list(group)
        for request, rows in zip(group, finish(model.run(group)), strict=True):
            assert np.array_equal(rows, finish(model.run([request]))[0])
    assert len({request.batch_key for request in requests[:4]}) == 1


def test_output_chooses_between_states_and_their_probabilities():
    model, _ = wide_model()
    usual, states, chances = (model.sample(50, output=output) for output in (None, "states", "probabilities"))
    assert np.array_equal(usual, states)
    assert set(states.flat) == {0, 1}
    assert states[chances > 0.9].mean() == pytest.approx(chances[chances > 0.9].mean(), abs=0.02)


def test_known_cells_come_back_as_they_came_and_decide_the_others():
    model = Model.from_bytes(safetensors.numpy.save({name: np.float32(values) for name, values in RBM.items()}))
    assert model.impute([[0.987654321, None]]).tolist() == [[0.987654321, pytest.approx(1)]]
    assert model.sample(2, clamp=[None, 1]).tolist() == [[1, 1], [1, 1]]
    assert model.reconstruct([[1, None]]).round().tolist() == [[1, 1]]
    with pytest.raises(Mismatch, match="clamp has 1 column"):
        model.sample(2, clamp=[1])


def test_a_clamp_on_a_column_that_was_not_learned_is_refused():
    model = Model.from_bytes(model_file(other_columns=["outcome"]))
    with pytest.raises(Mismatch, match=r"no column 'outcome'.*give `label`"):
        model.sample(1, clamp={"outcome": "full"})


def test_imputing_weighs_the_parts_of_the_data_even_where_chains_never_leave_them():
    stuck = RBM | {"layers.0.hidden_bias": [-80], "starts.means": [[0, 0], [1, 1]], "starts.shares": [0.25, 0.75]}
    stuck["starts.labels"] = [[1], [1]]
    model = Model.from_bytes(safetensors.numpy.save({name: np.float32(values) for name, values in stuck.items()}))
    filled = model.impute([[None, None], [0, 1], [None, None]], expected=True)
    assert filled == pytest.approx(np.array([[0.75, 0.75], [0, 1], [0.75, 0.75]]), abs=0.04)
    assert model.impute([[None, None], [0, None]]).tolist() == [[1, 1], [0, 0]]


@pytest.mark.parametrize("cuts", [[1, 2, 40], [39], [17, 18]])
def test_rows_are_the_same_however_a_call_is_split(monkeypatch, cuts):
    monkeypatch.setattr("hypnic.engine.rows.CHUNK_CELLS", 2**16)
    model, _ = wide_model()
    rows = np.random.default_rng(0).choice([0, 1, np.nan], (41, 300))
    rows[::3] = 1
    calls = [
        lambda start, stop: model.sample(stop - start, seed=3, offset=start),
        lambda start, stop: model.sample(stop - start, seed=3, offset=start, clamp=rows[1]),
        lambda start, stop: model.impute(rows[start:stop], seed=3, offset=start),
    ]
    for call in calls:
        parts = [call(start, stop) for start, stop in pairwise([0, *cuts, 41])]
        np.testing.assert_array_equal(np.concatenate(parts), call(0, 41))
        assert (call(1, 2) != call(2, 3)).any()
    alone = model.impute(rows[40:], seed=3, offset=40, expected=True)
    assert alone == pytest.approx(model.impute(rows, seed=3, expected=True)[40:], abs=2e-6)  # float32's last digit


@pytest.mark.parametrize("tensors", [TENSORS, HELMHOLTZ | CLASSIFIER | {"prior.bias": [0]}])
@pytest.mark.parametrize("clamp", [None, [None]])
def test_a_samples_label_goes_with_its_cells(tensors, clamp):
    model = Model.from_bytes(model_file(tensors))
    rows, labels = model.sample_with_labels(30, seed=1, clamp=clamp)
    assert np.array_equal(rows, model.sample(30, seed=1, clamp=clamp))
    assert labels.tolist() == model.classify(rows.round())[0]
    assert set(labels) == {"blank", "full"}
