"""Every call on a tiny model with ordered columns and blanks, against enumeration in float64."""

import json
from itertools import product

import numpy as np
import pytest
import safetensors.numpy
from scipy.special import expit, logsumexp, softmax

from hypnic.data.columns.coding import log_jacobian
from hypnic.engine.stepping import finish
from hypnic.model import Model

# A pile of zeros; then 0.01 to 10.00, evenly; then 10.01 to 20.00 with a pile at 15; then the blank.
DOSE = {
    "kind": "ordered",
    "cuts": [0.005, 10.005],
    "common": [0, 15],
    "common_rows": [40, 10],
    "knots": [0.005, 10.005, 20.005],
    "rows_between": [30, 30],
    "decimals": 2,
    "has_blank": True,
}
WARD = {"kind": "categorical", "values": ["east", "west"], "has_blank": True}
DOSE_MEANS = np.array([0, 5.005, 0.25 * 15 + 0.75 * 15.005])
LAYOUT = {"columns": 2, "row_shape": [2], "column_names": ["dose", "ward"], "whole_numbers": False}
TRANSFORM = LAYOUT | {"kinds": [DOSE, WARD], "classes": ["ill", "well"]}

RANDOM = np.random.default_rng(0)
WEIGHT = RANDOM.normal(0, 1, (9, 3))  # three units of the ward, four of the dose, two of the label
BIAS = RANDOM.normal(0, 0.5, 9)
HIDDEN_BIAS = RANDOM.normal(0, 0.5, 3)
STATES = np.array([np.eye(9)[[ward, 3 + dose, 7 + label]].sum(0) for ward, dose, label in np.ndindex(3, 4, 2)])
SCORES = (STATES @ BIAS + np.logaddexp(0, STATES @ WEIGHT + HIDDEN_BIAS).sum(1)).reshape(3, 4, 2)
JOINT = softmax(SCORES)  # [ward, dose, label]
WARDS = ["east", "west", None]


@pytest.fixture(scope="module")
def model():
    tensors = {
        "layers.0.weight": WEIGHT[:7],
        "layers.0.visible_bias": BIAS[:7],
        "layers.0.hidden_bias": HIDDEN_BIAS,
        "labels.weight": WEIGHT[7:],
        "labels.bias": BIAS[7:],
    }
    metadata = {"format": 3, "family": "rbm", "hidden": [3], "label_group": True, "transform": TRANSFORM}
    arrays = {name: values.astype(np.float32) for name, values in tensors.items()}
    return Model.from_bytes(safetensors.numpy.save(arrays, {"hypnic": json.dumps(metadata)}), precision="float32")


def shares(rows):
    """Return the share of the rows in each [ward, dose]."""
    counts = np.zeros((3, 4))
    for dose, ward in rows:
        counts[WARDS.index(ward), 3 if dose is None else np.searchsorted(DOSE["cuts"], dose)] += 1
    return counts / len(rows)


def test_samples_of_a_label_have_its_shares_of_bins_piles_and_blanks(model):
    rows = model.sample(8000, label="well", steps=20, seed=1)
    np.testing.assert_allclose(shares(rows), softmax(SCORES[..., 1]), atol=0.02)
    highest = np.array([dose for dose, _ in rows if dose is not None and dose > 10])
    assert (highest == 15).mean() == pytest.approx(0.25, abs=0.04)
    assert np.array_equal(highest, highest.round(2))


def test_a_sample_is_the_same_in_any_batch(model):
    requests = [model.prepare_sample(count, seed=seed) for count, seed in [(5, 1), (30, 2)]]
    _, together = finish(model.run(requests))
    assert together.tolist() == model.sample(30, seed=2).tolist()
    assert together[:4].tolist() == model.sample(4, seed=2).tolist()


def test_clamp_keeps_its_cell_exactly_and_draws_the_rest_given_it(model):
    rows = model.sample(8000, clamp={"dose": 3.14159}, seed=1)
    assert set(rows[:, 0]) == {3.14159}
    np.testing.assert_allclose(shares(rows)[:, 1], JOINT[:, 1].sum(1) / JOINT[:, 1].sum(), atol=0.02)
    rows = model.sample(8000, clamp={"ward": "west"}, seed=1)
    np.testing.assert_allclose(shares(rows)[1], JOINT[1].sum(1) / JOINT[1].sum(), atol=0.02)


def test_impute_gives_the_expected_number_and_the_likeliest_category(model):
    rows = model.impute([{"ward": "east"}, {"ward": "west"}, {"dose": 0}], steps=400)
    chances = JOINT[:2, :3].sum(2)
    np.testing.assert_allclose(rows[:2, 0].astype(float), chances @ DOSE_MEANS / chances.sum(1), atol=0.2)
    assert rows[2].tolist() == [0, WARDS[JOINT[:2, 0].sum(1).argmax()]]


def test_probabilities_are_expected_values_and_never_blank(model):
    rows = model.sample(200, output="probabilities")
    assert all(0 < dose < 15.01 and ward is not None for dose, ward in rows)


def test_classify_and_score_see_only_the_bin(model):
    rows = [[dose, ward] for ward, dose in product(["east", "west"], [-4, 7.5, 1e9])]
    scores = SCORES[:2, :3].reshape(-1, 2)
    np.testing.assert_allclose(model.classify(rows)[1], softmax(scores, 1), atol=1e-5)
    np.testing.assert_allclose(model.free_energy(rows), -logsumexp(scores, 1), atol=1e-4)


def test_reconstruct_gives_the_expected_number(model):
    states = STATES.reshape(3, 4, 2, 9)[0, 2]
    hidden = softmax(SCORES[0, 2]) @ expit(states @ WEIGHT + HIDDEN_BIAS)
    logits = hidden @ WEIGHT.T + BIAS
    ((dose, ward),) = model.reconstruct([[12, "east"]])
    assert dose == pytest.approx(softmax(logits[3:6]) @ DOSE_MEANS, abs=0.006)
    assert ward == WARDS[logits[:2].argmax()]


def test_the_jacobian_is_the_mean_log_density_within_a_bin(model):
    log_densities = [np.log(100), np.log(0.1), 0.25 * np.log(0.25 * 100) + 0.75 * np.log(0.075), 0]
    np.testing.assert_allclose(log_jacobian(model.transform, STATES[:8:2, :7]), log_densities, atol=1e-9)
