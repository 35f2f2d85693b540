"""The model file. Format 1 is written out by hand here, and must open in every later release."""

import json

import numpy as np
import pytest
import safetensors.numpy

from hypnic.errors import InvalidData
from hypnic.model import Model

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


def model_file(format=1):
    tensors = {name: np.array(values, np.float32) for name, values in TENSORS.items()}
    return safetensors.numpy.save(tensors, {"hypnic": json.dumps({"format": format, "transform": TRANSFORM})})


def test_format_1_answers_in_the_users_units_and_spelling():
    model = Model.from_bytes(model_file())
    assert model.classify([[0], [255]])[0] == ["blank", "full"]
    assert model.reconstruct([[10], [240]]).round().tolist() == [[0], [255]]
    assert model.sample(2, label="full", steps=5, seed=0).round().tolist() == [[255], [255]]


def test_saving_loses_nothing():
    saved = safetensors.numpy.load(Model.from_bytes(model_file()).to_bytes())
    assert {name: tensor.tolist() for name, tensor in saved.items()} == TENSORS


def test_a_later_format_is_refused():
    with pytest.raises(InvalidData, match="later Hypnic"):
        Model.from_bytes(model_file(format=2))
