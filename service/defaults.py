"""The options that a job gets where it names none. docs/models.md says how they were chosen."""

import math
import secrets
from typing import Any, NamedTuple

from hypnic.errors import InvalidRequest
from hypnic.schemas.models import Architecture
from hypnic.schemas.options import ChosenEffort, ChosenOptions, EvaluateRequest, Options
from hypnic.spec.transform import Transform

BATCH_SIZE = 100
FEWEST_UPDATES = 3000  # a small data set gets more epochs to reach this,
MOST_EPOCHS = 300  # up to this
FEW_ROWS = 1000
ROWS_TO_JUDGE_LABELS = 1000  # on fewer, the lowest label error is mostly luck
SAFE_GAUSSIAN = 30  # with more such units, the rate is lower in proportion
UNITS_TO_SPARE = 100  # a narrower layer gets no dropout


class Material(NamedTuple):
    """What a job has to learn from."""

    rows: int
    validation: float | str  # as a job's option
    validation_rows: int
    transform: Transform
    density: float | None  # of binary data


def layers(transform: Transform, rows: int, *, labelled: bool) -> list[int]:
    """The paper's DBN for many labelled images, and otherwise one RBM, no larger than its rows can teach."""
    if labelled and transform.intensities >= 200 and rows >= 5000:
        return [500, 500, 2000]
    return [max(100, min(4 * transform.units, 40 * rows // transform.units, 500))]


def for_pretraining(asked: Options, material: Material, *, labelled: bool) -> ChosenOptions:
    epochs = _epochs(asked, material, 30)
    # Centred PCD makes the better density model, but its top RBM classifies about half as well.
    # Uncentred, the many hidden units above a Gaussian one would make it overshoot.
    rule: dict[str, Any]
    if labelled:
        rule = {
            "sampler": "cd",
            "learning_rate": _fading(0.05, epochs, material),
            "momentum": {"steps": {1: 0.5, 6: 0.9}},
        }
    else:
        boost = _boost(material)
        rule = {"sampler": "pcd", "learning_rate": _falling(0.1 * boost, epochs, material), "momentum": 0.5}
        rule["weight_decay"] = float(f"{_decay_in_an_rbm(material) / boost:.1g}")
    defaults = rule | {"epochs": epochs, "gibbs_steps": 3, "centering": not labelled or material.transform.gaussian > 0}
    return _choose(asked, material, defaults)


def for_up_down(asked: Options, material: Material) -> ChosenOptions:
    epochs = _epochs(asked, material, 60)
    defaults = {
        "epochs": epochs,
        "learning_rate": _fading(0.02, epochs, material),
        "momentum": 0.9,
        "sampler": "cd",
        # In a run too short for all three, the earlier value wins.
        "gibbs_steps": {"steps": {2 * epochs // 3 + 1: 10} | {epochs // 3 + 1: 6} | {1: 3}},
        "centering": material.transform.gaussian > 0,
    }
    return _choose(asked, material, defaults)


def for_helmholtz(asked: Options, material: Material) -> ChosenOptions:
    epochs = _epochs(asked, material, 100)
    defaults = {"epochs": epochs, "learning_rate": _falling(0.2, epochs, material), "momentum": 0.9}
    defaults |= {"weight_decay": _decay(material, 5), "centering": True, "samples": 1}
    return _choose(asked, material, defaults, best=material.validation_rows > 0)


def for_finetuning(asked: Options, material: Material, columns: int, hidden: list[int]) -> ChosenOptions:
    epochs = _epochs(asked, material, 60)
    defaults = {"epochs": epochs, "learning_rate": _falling(0.4, epochs, material), "momentum": 0.9}
    defaults |= {"weight_decay": _decay(material, 5)}
    defaults |= {"dropout": 0.3 * (min(hidden) >= UNITS_TO_SPARE), "input_dropout": 0.2 * (columns >= UNITS_TO_SPARE)}
    return _choose(asked, material, defaults, best=material.validation_rows >= ROWS_TO_JUDGE_LABELS)


def for_evaluation(
    asked: EvaluateRequest, architecture: Architecture, rows: int, training: tuple[str, float] | None
) -> ChosenEffort:
    defaults: dict[str, Any] = {"samples": 1000 if architecture == Architecture.HELMHOLTZ else 10}
    defaults |= {"draws": min(max(rows, 1000), 10_000), "seed": secrets.randbits(32)}
    if training and asked.draws != 0:
        defaults["training"], defaults["training_held_out"] = training
    given = asked.model_dump(include=set(ChosenEffort.model_fields), exclude_none=True)
    return ChosenEffort.model_validate(defaults | given)


def _choose(asked: Options, material: Material, defaults: dict[str, Any], *, best: bool = False) -> ChosenOptions:
    if asked.patience and asked.keep == "last":
        raise InvalidRequest("keep: Early stopping keeps the best epoch, so `patience` rules out `last`.")
    if (asked.patience or asked.keep == "best") and not material.validation_rows:
        raise InvalidRequest("validation: The best epoch is judged on validation rows, and this job would have none.")
    shared = {
        "batch_size": BATCH_SIZE,
        "weight_decay": _decay_in_an_rbm(material),
        "precision": "auto",
        "validation": material.validation,
        "keep": "best" if best or asked.patience else "last",
        "seed": secrets.randbits(32),
    }
    given = asked.model_dump(include=set(ChosenOptions.model_fields), exclude_none=True)
    return ChosenOptions.model_validate(shared | defaults | given)


def _epochs(asked: Options, material: Material, usual: int) -> int:
    batches = math.ceil(material.rows / (asked.batch_size or BATCH_SIZE))
    return asked.epochs or max(usual, min(MOST_EPOCHS, FEWEST_UPDATES // batches))


def _decay(material: Material, variance: float) -> float:
    """That of a normal prior on each weight, so that a small data set gets more of it."""
    return float(f"{min(max(1 / material.rows, 2e-5), 2e-3) / variance:.1g}")


def _decay_in_an_rbm(material: Material) -> float:
    """More for a few wide rows, which it would otherwise learn by heart."""
    if material.rows < FEW_ROWS and material.transform.units >= UNITS_TO_SPARE:
        return float(f"{min(3 / material.rows, 0.03):.1g}")
    return _decay(material, 1)


def _boost(material: Material) -> float:
    """Sparse rows have small gradients. Only the rate makes up for that, so long as few cells are on in all."""
    if not material.density:
        return 1
    return max(1, min(0.08 / material.density, 10 / (material.density * material.transform.units), 10))


def _rate(usual: float, material: Material) -> float:
    """Gaussian units have no bound, and many of them that move together throw the layer above about."""
    return float(f"{usual * min(1, SAFE_GAUSSIAN / max(material.transform.gaussian, 1)):.2g}")


def _falling(rate: float, epochs: int, material: Material) -> dict[str, Any]:
    return {"ramp": {1: _rate(rate, material), epochs + 1: 0}}


def _fading(rate: float, epochs: int, material: Material) -> dict[str, Any]:
    """Steady for half of the epochs, then falling to 0."""
    return {"ramp": dict.fromkeys([1, epochs // 2 + 1], _rate(rate, material)) | {epochs + 1: 0}}
