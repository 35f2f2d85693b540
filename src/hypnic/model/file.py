"""A model's safetensors form, as docs/models.md describes it. Reading checks every name and shape."""

import json
from collections.abc import Mapping
from typing import Any

import safetensors.torch
from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError
from safetensors import SafetensorError
from torch import Tensor

from hypnic.engine.chains.clusters import Clusters, check_class_count
from hypnic.engine.families.classifier import Classifier
from hypnic.engine.families.layer import HIDDEN
from hypnic.engine.families.registry import FAMILIES
from hypnic.engine.families.stored import StoredTensors
from hypnic.engine.units.bernoulli import Bernoulli
from hypnic.engine.units.kinds import KINDS
from hypnic.errors import InvalidData
from hypnic.model.parts import Parts, architecture_of
from hypnic.model.upgrade import FORMAT, stored_classes, stored_units, upgrade
from hypnic.spec.model import ModelSpec

LARGEST = 1e6  # of a value. Sums of larger ones could overflow
TRAINING = "training."  # a checkpoint is a model file that also has tensors named so


class _AnyMetadata(BaseModel):
    """What every format's metadata has."""

    model_config = ConfigDict(extra="allow")

    format: PositiveInt
    transform: dict[str, Any] = {}


def write(parts: Parts, training: Mapping[str, Tensor] | None = None) -> bytes:
    """Return a model file or, with a training run's state, a checkpoint."""
    tensors = parts.network.stored_tensors() | parts.tensors_beside_network()
    tensors |= {TRAINING + name: tensor for name, tensor in (training or {}).items() if name not in tensors}
    # One key: safetensors writes several in any order, and equal models should be equal files.
    metadata = {"format": FORMAT} | parts.spec.model_dump()
    return safetensors.torch.save(tensors, {"hypnic": json.dumps(metadata)})


def read(content: bytes) -> Parts:
    parts, _ = _read(content)
    return parts


def read_checkpoint(content: bytes) -> dict[str, Tensor]:
    """Return the state of the training run that wrote it."""
    parts, training = _read(content)
    return parts.tensors() | training


def read_best(checkpoint: bytes) -> Parts:
    """Return the model with the weights of its stage's best epoch. A checkpoint that ends a stage has no others."""
    parts, training = _read(checkpoint)
    for name, tensor in parts.tensors().items():
        tensor.copy_(training.get(f"best.{name}", tensor))
    return parts


def check_values(parts: Parts) -> None:
    """Refuse an imported model whose values make no sense."""
    check_class_count(parts.network.classes)
    for name, tensor in parts.tensors().items():
        largest = float(tensor.abs().max())
        if not largest <= LARGEST:  # so that NaN fails too
            raise InvalidData(f"{name} holds {largest:g}. Every value must be finite, and within ±{LARGEST:g}.")
    for index, layer in enumerate(parts.network.layers):
        for prefix, units in ("", layer.features), (HIDDEN, layer.hidden):
            for block in units.blocks:
                fault = block.fault()
                if fault:
                    raise InvalidData(f"layers.{index}.{prefix}{fault}.")
    if parts.clusters:
        parts.clusters.check_values(parts.network.layers[-1])


def _read(content: bytes) -> tuple[Parts, dict[str, Tensor]]:
    """Return the model, and any tensors of a training run."""
    try:
        stored = StoredTensors(safetensors.torch.load(content))
    except (SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InvalidData(f"This is not a whole safetensors file: {error!s:.200}.") from None
    training = {name.removeprefix(TRAINING): stored.pop(name) for name in list(stored) if name.startswith(TRAINING)}
    spec = _spec(content, stored)
    _check_sizes(spec, stored)

    network = FAMILIES[spec.family].from_stored(architecture_of(spec), stored)
    clusters = None
    if network.rbm and "starts.means" in stored:
        clusters = Clusters.from_stored(network.rbm, stored)
    classifier = None
    if spec.finetuned:
        classifier = Classifier.from_stored(network, len(spec.transform.classes), stored)
    if stored:
        raise InvalidData(f"The file has tensors that belong to no model. {stored.listing()}")
    return Parts(network, spec.transform, clusters, classifier), training


def _spec(content: bytes, stored: StoredTensors) -> ModelSpec:
    header_size = int.from_bytes(content[:8], "little")
    header = json.loads(content[8 : 8 + header_size])  # safetensors' `load` drops the metadata
    text = (header.get("__metadata__") or {}).get("hypnic")
    try:
        metadata = None if text is None else _AnyMetadata.model_validate_json(text).model_dump()
        return ModelSpec.model_validate(upgrade(metadata, stored))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InvalidData(f"The file's `hypnic` metadata is damaged. {place}: {first['msg']}.") from None


def _check_sizes(spec: ModelSpec, stored: StoredTensors) -> None:
    """Hold the metadata to the tensors, before any memory is set aside on its word."""
    units = stored_units(stored)
    if spec.transform.units != units:
        raise InvalidData(f"The tensors take {units} units, and the metadata's columns make {spec.transform.units}.")
    classes = stored_classes(stored)
    if len(spec.transform.classes) != classes:
        raise InvalidData(f"The tensors have {classes} labels, and the metadata names {len(spec.transform.classes)}.")
    if spec.hidden_kind not in KINDS:
        raise InvalidData(f"The model's hidden units are {spec.hidden_kind!r:.50}, which is none of {sorted(KINDS)}.")
    if spec.finetuned and spec.hidden_kind != Bernoulli.name:
        raise InvalidData(f"A classifier needs Bernoulli hidden units, and the model's are {spec.hidden_kind}.")
    if min(spec.hidden, default=0) < 1:
        raise InvalidData("The file's `hypnic` metadata is damaged. hidden: Each layer must have at least one unit.")
    for index, size in enumerate(spec.hidden):
        stored.check(f"layers.{index}.weight", None, size)
