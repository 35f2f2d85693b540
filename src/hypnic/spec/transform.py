"""How a model reads the user's columns."""

import math
from functools import cached_property
from typing import Any, NamedTuple, Self

from pydantic import computed_field, model_validator

from hypnic.spec.columns import Binary, Categorical, Gaussian, Intensity
from hypnic.spec.layout import Layout

MAX_AXES = 64


class UnitBlock(NamedTuple):
    """Neighbouring units of one kind."""

    kind: str  # as the engine names it
    size: int
    groups: tuple[int, ...] = ()  # how many of the units each column has, if a column has several


class Transform(Layout):
    """How the user's rows map to a network's units. It is fitted on the training data and kept with the model.

    The units are laid out [intensities | binary | Gaussian | softmax groups], each part in the order of its columns.
    """

    @computed_field  # type: ignore[prop-decorator]
    @property
    def low(self) -> float | None:
        """The value that turns a unit off, if all columns share one scale."""
        return self.scale and self.scale[0]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def high(self) -> float | None:
        """The value that turns it on."""
        return self.scale and self.scale[1]

    @property
    def scale(self) -> tuple[float, float] | None:
        run = self.kinds[0] if self.kinds else None
        if len(self.kinds) == 1 and (isinstance(run, Intensity) or (isinstance(run, Binary) and not run.is_text)):
            return run.low, run.high
        return None

    @cached_property
    def units(self) -> int:
        return sum(run.count * (len(run.values) if isinstance(run, Categorical) else 1) for run in self.kinds)

    @cached_property
    def intensities(self) -> int:
        return sum(run.count for run in self.kinds if isinstance(run, Intensity))

    @cached_property
    def gaussian(self) -> int:
        return sum(run.count for run in self.kinds if isinstance(run, Gaussian))

    @cached_property
    def groups(self) -> tuple[int, ...]:
        """The size of each softmax group."""
        return tuple(len(run.values) for run in self.kinds if isinstance(run, Categorical) for _ in range(run.count))

    @cached_property
    def unit_blocks(self) -> tuple[UnitBlock, ...]:
        """The visible units, in order."""
        softmax = sum(self.groups)
        blocks = (
            UnitBlock("bernoulli", self.units - self.gaussian - softmax),
            UnitBlock("gaussian", self.gaussian),
            UnitBlock("softmax", softmax, self.groups),
        )
        return tuple(block for block in blocks if block.size)

    @cached_property
    def has_text(self) -> bool:
        return any(isinstance(run, Binary | Categorical) and run.is_text for run in self.kinds)

    def without_labels(self) -> Self:
        return self.model_copy(update={"classes": []})

    @model_validator(mode="before")
    @classmethod
    def _from_one_scale(cls, stored: Any) -> Any:
        """Models from Hypnic 0.1 have `low` and `high`, and no `kinds`."""
        if not isinstance(stored, dict) or "kinds" in stored:
            return stored
        run = {"count": stored.get("columns"), "low": stored.get("low"), "high": stored.get("high")}
        binary = (run["low"], run["high"], stored.get("whole_numbers")) == (0, 1, True)
        return stored | {"kinds": [run | {"kind": "binary" if binary else "intensity"}]}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names, sides = self.column_names, self.row_shape
        widths = {sum(run.count for run in self.kinds), math.prod(sides[:MAX_AXES])}
        widths |= {len(names), len(set(names))} if names else set()
        if widths != {self.columns} or min(sides, default=0) < 1 or len(sides) > MAX_AXES:
            raise ValueError("`kinds`, `row_shape` and `column_names` must each describe `columns` different columns")
        return self
