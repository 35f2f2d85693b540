"""The size and the pretraining options of an RBM for a table. docs/models.md says how they were chosen."""

import math
from typing import Any

from hypnic.spec.transform import Transform

LEARNING_RATE = 0.01
GIBBS_STEPS = 5
PASSES = 80  # over the rows, which gives so many updates within the next two limits
FEWEST_UPDATES = 1000
MOST_UPDATES = 5000
USUAL_UNITS = 2000  # a wider table gets fewer updates in proportion
FEWEST_EPOCHS = 8  # so that the rate, which changes by epoch, can fall smoothly
MANY_ROWS = 8000


def is_table(transform: Transform) -> bool:
    """Return whether the columns are groups of units that differ from each other, unlike an alignment's."""
    return bool(transform.ordered_spans) or (bool(transform.groups) and len(transform.kinds) > 1)


def hidden_units(rows: int) -> int:
    """Return a size that grows with the root of the rows. It is a multiple of 64, which fills the CPU's vectors."""
    return 64 * min(max(round(math.sqrt(rows) / 32), 1), 4)


def batch_size(rows: int) -> int:
    if rows >= MANY_ROWS:
        return 256
    return 128 if rows >= 1000 else 64


def epochs(rows: int, units: int, batch_size: int) -> int:
    batches = math.ceil(rows / batch_size)
    most = MOST_UPDATES * min(1, USUAL_UNITS / units)
    updates = max(min(PASSES * batches, most), FEWEST_UPDATES)
    return max(round(updates / batches), FEWEST_EPOCHS)


def adam_options(rows: int, epochs: int) -> dict[str, Any]:
    return {
        "optimizer": "adam",
        "learning_rate": {"ramp": {1: LEARNING_RATE, epochs // 3 + 1: LEARNING_RATE, epochs + 1: 0}},
        # Persistent chains already lag behind the weights. With a second lag, the two chase each other.
        "momentum": 0,
        # Decay blurs the sharp relations that trees look for, but keeps a few rows from being learned by heart.
        "weight_decay": 0 if rows >= MANY_ROWS else float(f"{min(1 / rows, 0.002):.1g}"),
        "sampler": "pcd",
        "gibbs_steps": GIBBS_STEPS,
        "centering": True,
    }
