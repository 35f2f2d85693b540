"""The options that a job gets where it names none. docs/models.md says how they were chosen."""

import math
import secrets
from typing import Any

from hypnic.schemas.options import ChosenOptions, Options

BATCH_SIZE = 100
FEWEST_UPDATES = 3000  # a small data set gets more epochs to reach this,
MOST_EPOCHS = 300  # up to this


def for_pretraining(asked: Options, rows: int, validation: float, *, labelled: bool) -> ChosenOptions:
    epochs = _epochs(asked, rows, 30)
    # Centred PCD makes the better density model, but its top RBM classifies about half as well.
    rule: dict[str, Any]
    if labelled:
        rule = {"sampler": "cd", "learning_rate": _fading(0.05, epochs), "momentum": {"steps": {1: 0.5, 6: 0.9}}}
    else:
        rule = {"sampler": "pcd", "learning_rate": {"ramp": {1: 0.1, epochs + 1: 0}}, "momentum": 0.5}
    return _choose(asked, validation, rule | {"epochs": epochs, "gibbs_steps": 3, "centering": not labelled})


def for_wake_sleep(asked: Options, rows: int, validation: float) -> ChosenOptions:
    epochs = _epochs(asked, rows, 60)
    defaults = {
        "epochs": epochs,
        "learning_rate": _fading(0.02, epochs),
        "momentum": 0.9,
        "sampler": "cd",
        # In a run too short for all three, the earlier value wins.
        "gibbs_steps": {"steps": {2 * epochs // 3 + 1: 10} | {epochs // 3 + 1: 6} | {1: 3}},
        "centering": False,
    }
    return _choose(asked, validation, defaults)


def _choose(asked: Options, validation: float, defaults: dict[str, Any]) -> ChosenOptions:
    shared = {"batch_size": BATCH_SIZE, "weight_decay": 2e-5, "precision": "auto"}
    shared |= {"validation": validation, "seed": secrets.randbits(32)}
    given = asked.model_dump(include=set(Options.model_fields), exclude_none=True)
    return ChosenOptions.model_validate(shared | defaults | given)


def _epochs(asked: Options, rows: int, usual: int) -> int:
    batches = math.ceil(rows / (asked.batch_size or BATCH_SIZE))
    return asked.epochs or max(usual, min(MOST_EPOCHS, FEWEST_UPDATES // batches))


def _fading(rate: float, epochs: int) -> dict[str, Any]:
    """Steady for half of the epochs, then falling to 0."""
    return {"ramp": {1: rate, epochs // 2 + 1: rate, epochs + 1: 0}}
