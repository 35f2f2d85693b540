"""Turning the model files of earlier releases, and files from elsewhere, into today's format.

Each step turns one format into the next, so no other code knows of any but the last.
"""

from collections.abc import Callable
from typing import Any

import torch

from hypnic.data.columns.transform import bare
from hypnic.engine.chains.clusters import check_class_count
from hypnic.engine.families.stored import StoredTensors
from hypnic.errors import InvalidData

Metadata = dict[str, Any]

FORMAT = 3


def upgrade(metadata: Metadata | None, stored: StoredTensors) -> Metadata:
    """Return a file's metadata as today's format has it, and change its tensors to match."""
    if metadata is None:
        metadata = _describe_bare_tensors(stored)
    if metadata["format"] > FORMAT:
        raise InvalidData(f"The model has format {metadata['format']}, which a later Hypnic wrote. Upgrade this one.")
    for format in range(metadata["format"], FORMAT):
        metadata = _STEPS[format](metadata, stored)
    return metadata | {"format": FORMAT}


def stored_units(stored: StoredTensors) -> int:
    """Return how many visible units a file's tensors take."""
    return len(stored.check("layers.0.weight", None, None))


def stored_classes(stored: StoredTensors) -> int:
    """Return how many labels a file's tensors know."""
    if "labels.weight" in stored:
        return len(stored.check("labels.weight", None, None))
    softmax = f"classifier.{len(_hidden_sizes(stored))}.weight"
    return stored.check(softmax, None, None).shape[1] if softmax in stored else 0


def _describe_bare_tensors(stored: StoredTensors) -> Metadata:
    """With no metadata, the columns are binary and the labels count from 0."""
    return {"format": 1, "transform": bare(stored_units(stored), stored_classes(stored)).model_dump()}


def _from_format_1(metadata: Metadata, stored: StoredTensors) -> Metadata:
    """In format 1 all columns share one scale, and each class is one cluster."""
    if "starts.means" in stored and "starts.labels" not in stored:
        classes = stored_classes(stored) if "labels.weight" in stored else 1
        check_class_count(classes)
        stored.check("starts.means", classes, None)
        stored["starts.labels"] = torch.eye(classes)

    transform = metadata["transform"]
    if "kinds" in transform:
        return metadata
    low = transform.get("low")
    high = transform.get("high")
    is_binary = low == 0 and high == 1 and transform.get("whole_numbers")
    run = {"kind": "binary" if is_binary else "intensity", "count": transform.get("columns"), "low": low, "high": high}
    return metadata | {"transform": transform | {"kinds": [run]}}


def _from_format_2(metadata: Metadata, stored: StoredTensors) -> Metadata:
    """In format 2 only the tensors say what the model is."""
    hidden = _hidden_sizes(stored)
    family = "rbm" if len(hidden) == 1 else "dbn"
    if "prior.bias" in stored:
        family = "helmholtz"
    return metadata | {
        "family": family,
        "hidden": hidden,
        "label_group": "labels.weight" in stored,
        "finetuned": "classifier.0.weight" in stored,
    }


def _hidden_sizes(stored: StoredTensors) -> list[int]:
    sizes = [stored.check("layers.0.weight", None, None).shape[1]]
    while f"layers.{len(sizes)}.weight" in stored:
        sizes.append(stored.check(f"layers.{len(sizes)}.weight", sizes[-1], None).shape[1])
    return sizes


_STEPS: dict[int, Callable[[Metadata, StoredTensors], Metadata]] = {1: _from_format_1, 2: _from_format_2}
