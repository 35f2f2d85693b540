"""The options that a job gets where its request names none. docs/models.md says how they were chosen."""

import math
import secrets
from typing import Any, NamedTuple

from hypnic.errors import InvalidRequest
from hypnic.planning import table_defaults
from hypnic.schemas.jobs import EvaluateRequest
from hypnic.schemas.options import ChosenEvaluationOptions, ChosenTrainingOptions, TrainingOptions
from hypnic.spec.model import Family
from hypnic.spec.transform import Transform

BATCH_SIZE = 100
FEWEST_UPDATES = 3000  # a small data set gets more epochs to reach this,
MOST_EPOCHS = 300  # up to this
FEW_ROWS = 1000
ROWS_TO_JUDGE_LABELS = 1000  # on fewer, the lowest label error is mostly luck
UNITS_TO_SPARE = 100  # a narrower layer gets no dropout
ADAM_RATE = 0.002  # where Adam is asked for and is not the default

UNBOUNDED_KINDS = {"gaussian"}  # of unit: those whose states are not confined to [0, 1]
SAFE_UNBOUNDED_UNITS = 30  # with more, the learning rate is lower in proportion


class DataSummary(NamedTuple):
    """What a training job has to learn from."""

    rows: int
    validation: float | str  # the fraction held out, or a data set's id
    validation_rows: int
    transform: Transform
    density: float | None  # of binary data

    @property
    def unbounded_units(self) -> int:
        return sum(block.size for block in self.transform.unit_blocks if block.kind in UNBOUNDED_KINDS)

    @property
    def is_table(self) -> bool:
        return not self.unbounded_units and table_defaults.is_table(self.transform)


def layers(data: DataSummary, *, labelled: bool) -> list[int]:
    """Return the paper's DBN for many labelled images, and otherwise one RBM, no larger than its rows can teach."""
    if labelled and data.transform.intensities >= 200 and data.rows >= 5000:
        return [500, 500, 2000]
    if data.is_table:
        return [table_defaults.hidden_units(data.rows)]
    visible = data.transform.units
    hidden = min(4 * visible, 40 * data.rows // visible, 500)
    return [max(hidden, 100)]


def for_pretraining(asked: TrainingOptions, data: DataSummary, *, labelled: bool) -> ChosenTrainingOptions:
    if data.is_table and _may_use_adam(asked):
        batch_size = asked.batch_size or table_defaults.batch_size(data.rows)
        epochs = asked.epochs or table_defaults.epochs(data.rows, data.transform.units, batch_size)
        options = table_defaults.adam_options(data.rows, epochs)
        return _fill_in(asked, data, epochs=epochs, batch_size=batch_size, **options)

    # Centred PCD makes the better density model, but its top RBM classifies about half as well.
    epochs = _epochs(asked, data, usual=30)
    if labelled:
        return _fill_in(
            asked,
            data,
            epochs=epochs,
            learning_rate=_steady_then_falling_rate(0.05, epochs, data),
            momentum={"steps": {1: 0.5, 6: 0.9}},
            weight_decay=_rbm_decay(data),
            sampler="cd",
            gibbs_steps=3,
            centering=data.unbounded_units > 0,  # or the many hidden units above such a unit make it overshoot
        )
    boost = _sparsity_boost(data)
    return _fill_in(
        asked,
        data,
        epochs=epochs,
        learning_rate=_falling_rate(0.1 * boost, epochs, data),
        momentum=0.5,
        weight_decay=_rounded(_rbm_decay(data) / boost, digits=1),
        sampler="pcd",
        gibbs_steps=3,
        centering=True,
    )


def for_up_down(asked: TrainingOptions, data: DataSummary) -> ChosenTrainingOptions:
    epochs = _epochs(asked, data, usual=60)
    # Longer chains in each third of the run. Where thirds begin at the same epoch, the last entry here wins.
    gibbs_steps = {2 * epochs // 3 + 1: 10, epochs // 3 + 1: 6, 1: 3}
    return _fill_in(
        asked,
        data,
        epochs=epochs,
        learning_rate=_steady_then_falling_rate(0.02, epochs, data),
        momentum=0.9,
        weight_decay=_rbm_decay(data),
        sampler="cd",
        gibbs_steps={"steps": gibbs_steps},
        centering=data.unbounded_units > 0,
    )


def for_helmholtz(asked: TrainingOptions, data: DataSummary) -> ChosenTrainingOptions:
    epochs = _epochs(asked, data, usual=100)
    return _fill_in(
        asked,
        data,
        epochs=epochs,
        learning_rate=_falling_rate(0.2, epochs, data),
        momentum=0.9,
        weight_decay=_prior_decay(data, variance=5),
        centering=True,
        samples=1,
        keep="best" if data.validation_rows > 0 else "last",
    )


def for_finetuning(asked: TrainingOptions, data: DataSummary, hidden: list[int]) -> ChosenTrainingOptions:
    epochs = _epochs(asked, data, usual=60)
    return _fill_in(
        asked,
        data,
        epochs=epochs,
        learning_rate=_falling_rate(0.4, epochs, data),
        momentum=0.9,
        weight_decay=_prior_decay(data, variance=5),
        dropout=0.3 if min(hidden) >= UNITS_TO_SPARE else 0,
        input_dropout=0.2 if data.transform.units >= UNITS_TO_SPARE else 0,
        keep="best" if data.validation_rows >= ROWS_TO_JUDGE_LABELS else "last",
    )


def for_evaluation(asked: EvaluateRequest, family: Family, rows: int) -> ChosenEvaluationOptions:
    defaults = {
        "samples": 1000 if family == Family.HELMHOLTZ else 10,
        "draws": min(max(rows, 1000), 10_000),
        "seed": secrets.randbits(32),
    }
    return ChosenEvaluationOptions.model_validate(defaults | asked.model_dump(exclude_none=True))


def _fill_in(asked: TrainingOptions, data: DataSummary, **defaults: Any) -> ChosenTrainingOptions:
    """Return the options that were asked for, with `defaults` and then those of every training job for the rest."""
    if asked.patience and asked.keep == "last":
        raise InvalidRequest("keep: Early stopping keeps the best epoch, so `patience` rules out `last`.")
    if (asked.patience or asked.keep == "best") and not data.validation_rows:
        raise InvalidRequest("validation: The best epoch is judged on validation rows, and this job would have none.")

    common = {
        "batch_size": BATCH_SIZE,
        "precision": "auto",
        "validation": data.validation,
        "keep": "last",
        "seed": secrets.randbits(32),
    }
    if asked.optimizer == "adam" and defaults.get("optimizer") != "adam":
        defaults["learning_rate"] = {"ramp": {1: ADAM_RATE, defaults["epochs"] + 1: 0}}
    options = common | defaults | asked.model_dump(exclude_none=True)
    if asked.patience:
        options["keep"] = "best"
    if data.unbounded_units:
        options["precision"] = "float32"  # a byte cannot hold such a unit's state
    return ChosenTrainingOptions.model_validate(options)


def _may_use_adam(asked: TrainingOptions) -> bool:
    """A rate or a momentum that comes with no optimiser is meant for gradient ascent with momentum."""
    if asked.optimizer:
        return asked.optimizer == "adam"
    return asked.learning_rate is None and asked.momentum is None


def _epochs(asked: TrainingOptions, data: DataSummary, usual: int) -> int:
    if asked.epochs:
        return asked.epochs
    batches = math.ceil(data.rows / (asked.batch_size or BATCH_SIZE))
    return max(usual, min(FEWEST_UPDATES // batches, MOST_EPOCHS))


def _prior_decay(data: DataSummary, variance: float) -> float:
    """Return the weight decay of a normal prior on each weight, so that a small data set gets more of it."""
    per_row = min(max(1 / data.rows, 2e-5), 2e-3)
    return _rounded(per_row / variance, digits=1)


def _rbm_decay(data: DataSummary) -> float:
    """Return an RBM's weight decay. It is higher for a few wide rows, which the RBM would learn by heart."""
    if data.rows < FEW_ROWS and data.transform.units >= UNITS_TO_SPARE:
        return _rounded(min(3 / data.rows, 0.03), digits=1)
    return _prior_decay(data, variance=1)


def _sparsity_boost(data: DataSummary) -> float:
    """Return a factor on the learning rate for sparse rows, whose gradients are small, if few cells are on in all."""
    if not data.density:
        return 1
    cells_on = data.density * data.transform.units
    return max(1, min(0.08 / data.density, 10 / cells_on, 10))


def _safe_rate(usual: float, data: DataSummary) -> float:
    """Return a learning rate, lowered for many unbounded units: moving together, they unsettle the layer above."""
    factor = min(1, SAFE_UNBOUNDED_UNITS / max(data.unbounded_units, 1))
    return _rounded(usual * factor, digits=2)


def _falling_rate(usual: float, epochs: int, data: DataSummary) -> dict[str, Any]:
    """Return a schedule that falls to 0 over the whole run."""
    return {"ramp": {1: _safe_rate(usual, data), epochs + 1: 0}}


def _steady_then_falling_rate(usual: float, epochs: int, data: DataSummary) -> dict[str, Any]:
    """Return a schedule that is steady for half of the run, and then falls to 0."""
    rate = _safe_rate(usual, data)
    return {"ramp": {1: rate, epochs // 2 + 1: rate, epochs + 1: 0}}


def _rounded(value: float, digits: int) -> float:
    """Round to so many significant digits, since the job shows its options."""
    return float(f"{value:.{digits}g}")
