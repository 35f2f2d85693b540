"""A model's safetensors form, as docs/models.md describes it. Reading checks every name and shape."""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import count, takewhile
from typing import NamedTuple

import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from torch import Tensor

from hypnic.data.columns.transform import bare
from hypnic.engine.classifier import Classifier
from hypnic.engine.dbn import DBN
from hypnic.engine.helmholtz import Helmholtz
from hypnic.engine.layer import Layer
from hypnic.engine.network import Network
from hypnic.engine.starts import MOST_CLUSTERS, Starts
from hypnic.engine.units import Connection, one_hot
from hypnic.errors import InvalidData
from hypnic.spec.transform import Transform

FORMAT = 2
LARGEST = 1e6  # of a value. Sums of larger ones could overflow
TRAINING = "training."  # a checkpoint is a model file that also has tensors named so


class Parts(NamedTuple):
    network: Network
    transform: Transform
    starts: Starts | None = None  # a trained DBN's
    classifier: Classifier | None = None  # after a finetune job

    @property
    def width(self) -> int:
        """The size of the widest layer of units."""
        return max(self.network.width, len(self.transform.classes))

    def tensors(self) -> dict[str, Tensor]:
        starts = {f"starts.{name}": tensor for name, tensor in self.starts._asdict().items()} if self.starts else {}
        return self.network.tensors() | starts | (self.classifier.tensors() if self.classifier else {})

    def copy_to(self, device: torch.device) -> "Parts":
        starts = self.starts and Starts(*(tensor.to(device, copy=True) for tensor in self.starts))
        classifier = self.classifier and self.classifier.copy_to(device)
        return Parts(self.network.copy_to(device), self.transform, starts, classifier)


class _Version(BaseModel):
    format: int


class _About(_Version):
    transform: Transform


def write(parts: Parts, training: Mapping[str, Tensor] | None = None) -> bytes:
    tensors = parts.tensors()
    tensors |= {TRAINING + name: tensor for name, tensor in (training or {}).items() if name not in tensors}
    if classes := parts.network.classes:  # kept apart, so that each layer has its plain shape
        top = f"layers.{len(parts.network.directed)}"
        for whole, part in (f"{top}.weight", "labels.weight"), (f"{top}.visible_bias", "labels.bias"):
            tensors[whole], tensors[part] = tensors[whole][:-classes], tensors[whole][-classes:].clone()
    # One key: safetensors writes several in any order, and equal models should be equal files.
    about = _About(format=FORMAT, transform=parts.transform)
    return safetensors.torch.save(tensors, {"hypnic": json.dumps(about.model_dump())})


def read(content: bytes) -> Parts:
    return _read(content)[0]


def read_checkpoint(content: bytes) -> dict[str, Tensor]:
    parts, training = _read(content)
    return parts.tensors() | training


def read_best(checkpoint: bytes) -> Parts:
    """With the weights of the stage's best epoch. A checkpoint that ends a stage has no others."""
    parts, training = _read(checkpoint)
    for name, tensor in parts.tensors().items():
        tensor.copy_(training.get(f"best.{name}", tensor))
    return parts


def check_values(parts: Parts) -> None:
    for name, tensor in parts.tensors().items():
        if not (largest := float(tensor.abs().max())) <= LARGEST:
            raise InvalidData(f"{name} holds {largest:g}. Every value must be finite, and within ±{LARGEST:g}.")
    if (precision := parts.network.layers[0].precision) is not None and precision.min() < 1e-3:
        raise InvalidData("layers.0.precision must be 0.001 or more.")
    if parts.starts and isinstance(parts.network, DBN):
        (means, shares, labels), gaussian = parts.starts, parts.network.top.down.gaussian
        chances = torch.cat([means[:, : gaussian.start], means[:, gaussian.stop :], shares[:, None]], 1)
        if chances.min() < 0 or chances.max() > 1.001 or abs(shares.sum() - 1) > 1e-3:
            raise InvalidData("starts.means must be probabilities, and starts.shares must be shares that sum to 1.")
        if not (labels.equal(one_hot(labels.argmax(1), labels.clone())) and labels.any(0).all()):
            raise InvalidData("starts.labels must be one-hot, and give each class a cluster.")


class _Tensors(dict[str, Tensor]):
    """Those that have not yet found their place."""

    def take(self, name: str, *shape: int | None) -> Tensor:
        """None stands for any size."""
        if name not in self:
            raise InvalidData(f"The file has no tensor {name}. {self.listing()}")
        tensor = self.pop(name)
        found = f"{name} has the shape {list(tensor.shape)!r:.100}"
        if tensor.ndim != len(shape) or not tensor.numel():
            raise InvalidData(f"{found}, and must be a {'matrix' if len(shape) > 1 else 'vector'} that is not empty.")
        if (fitting := [wanted or size for size, wanted in zip(tensor.shape, shape, strict=True)]) != list(
            tensor.shape
        ):
            raise InvalidData(
                f"{found}, where {fitting} would fit the others. A weight is [inputs, units]: is one transposed?"
            )
        if not tensor.is_floating_point():
            raise InvalidData(f"{name} must hold floating-point numbers, not {tensor.dtype}.")
        return tensor.float()

    def listing(self) -> str:
        return f"It has {sorted(self)!r:.300}." if self else ""


def _read(content: bytes) -> tuple[Parts, dict[str, Tensor]]:
    try:
        loaded = safetensors.torch.load(content)
    except (SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InvalidData(f"This is not a whole safetensors file: {error!s:.200}.") from None
    transform = _transform(content)
    training = {name.removeprefix(TRAINING): loaded.pop(name) for name in list(loaded) if name.startswith(TRAINING)}
    tensors = _Tensors(loaded)
    network, starts, classifier = _network(tensors, transform), None, None
    if isinstance(network, DBN) and "starts.means" in tensors:
        starts = _starts(tensors, network.top)
    if "classifier.0.weight" in tensors:
        classifier = _classifier(tensors, network)
    if tensors:
        raise InvalidData(f"The file has tensors that belong to no model. {tensors.listing()}")

    units, classes = network.layers[0].features, (classifier or network).classes
    transform = transform or bare(units, classes)
    _check_transform(transform, units, classes)
    return Parts(network, transform, starts, classifier), training


def _transform(content: bytes) -> Transform | None:
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])  # safetensors' `load` drops it
    if (about := (header.get("__metadata__") or {}).get("hypnic")) is None:
        return None
    try:
        if (version := _Version.model_validate_json(about).format) > FORMAT:
            raise InvalidData(f"The model has format {version}, which a later Hypnic wrote. Upgrade this one.")
        return _About.model_validate_json(about).transform
    except ValidationError as error:
        place, message = ".".join(map(str, error.errors()[0]["loc"])), error.errors()[0]["msg"]
        raise InvalidData(f"The file's `hypnic` metadata is damaged. {place}: {message}.") from None


def _network(tensors: _Tensors, transform: Transform | None) -> Network:
    depth = max(1, len(list(takewhile(lambda index: f"layers.{index}.weight" in tensors, count()))))
    helmholtz, layers, below = "prior.bias" in tensors, [], None
    for index in range(depth):
        name, is_rbm = f"layers.{index}.", index == depth - 1 and not helmholtz
        weight = tensors.take(name + "weight", below, None)
        (visible, below), generative, classes = weight.shape, None, 0
        biases = [tensors.take(name + "visible_bias", visible), tensors.take(name + "hidden_bias", below)]
        if helmholtz or (not is_rbm and name + "generative_weight" in tensors):
            generative = tensors.take(name + "generative_weight", below, visible)
        if is_rbm and "labels.weight" in tensors:
            weight = torch.cat([weight, tensors.take("labels.weight", None, below)])
            biases[0] = torch.cat([biases[0], tensors.take("labels.bias", classes := len(weight) - visible)])
        layers.append(Layer(weight, biases[0], biases[1], generative, classes))
    if transform:
        precision = tensors.take("layers.0.precision", transform.gaussian) if transform.gaussian else None
        layers[0] = replace(layers[0], groups=transform.groups, precision=precision)
    return Helmholtz(tuple(layers), tensors.take("prior.bias", below)) if helmholtz else DBN(tuple(layers))


def _classifier(tensors: _Tensors, network: Network) -> Classifier:
    connections, inputs = [], network.layers[0].features
    for index, units in enumerate([*(len(layer.hidden_bias) for layer in network.layers), network.classes or None]):
        weight = tensors.take(f"classifier.{index}.weight", inputs, units)
        inputs, is_last = weight.shape[1], index == len(network.layers)
        connections.append(Connection(weight, tensors.take(f"classifier.{index}.bias", inputs), (inputs,) * is_last))
    return Classifier(tuple(connections))


def _starts(tensors: _Tensors, top: Layer) -> Starts:
    """In format 1 each class is one cluster, and there is no tensor of their labels."""
    classes, by_class = top.classes or 1, "starts.labels" not in tensors
    means = tensors.take("starts.means", classes if by_class else None, top.features)
    shares = tensors.take("starts.shares", len(means))
    if len(means) > classes + MOST_CLUSTERS:
        raise InvalidData(f"starts.means has {len(means):,} clusters, and may have {classes + MOST_CLUSTERS:,}.")
    if by_class:
        return Starts.by_class(means, shares)
    return Starts(means, shares, tensors.take("starts.labels", len(means), classes))


def _check_transform(transform: Transform, units: int, classes: int) -> None:
    if transform.units != units:
        raise InvalidData(f"The tensors take {units} units, and the metadata's columns make {transform.units}.")
    if len(transform.classes) != classes:
        raise InvalidData(f"The tensors have {classes} labels, and the metadata names {len(transform.classes)}.")
