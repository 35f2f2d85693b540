"""How a model reads the user's columns."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import Generic, NamedTuple, Self, TypeVar

from pydantic import computed_field, model_validator

from hypnic.spec.column_base import ColumnSpec
from hypnic.spec.columns import AnyColumnSpec, Date, earliest_first
from hypnic.spec.layout import Layout

MAX_AXES = 64

Spec = TypeVar("Spec", bound=ColumnSpec)


class Placement(NamedTuple, Generic[Spec]):
    """Where one entry of `Transform.kinds` stands in a row of cells, and in a row of units."""

    spec: Spec
    columns: slice
    units: slice


class UnitBlock(NamedTuple):
    """Neighbouring units of one kind."""

    kind: str  # as the engine names it
    size: int
    groups: tuple[int, ...] = ()  # how many of the units each column has, if a column has several


class Transform(Layout):
    """How the user's rows map to a network's units. It is fitted on the training data and kept with the model.

    The units of each kind of column stand together, in the order of their columns:
    [intensity | binary | Gaussian | categorical | ordered | amount | date].
    """

    label_column: str | None = None
    """The name of the column that held the labels, if they came from a named one."""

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
        """`low` and `high`, if all columns share them."""
        return self.kinds[0].scale if len(self.kinds) == 1 else None

    def column_spans(self) -> Iterator[tuple[AnyColumnSpec, slice]]:
        """Yield each entry of `kinds` with the columns that it describes."""
        start = 0
        for spec in self.kinds:
            yield spec, slice(start, start + spec.count)
            start += spec.count

    def placements(self) -> Iterator[Placement[AnyColumnSpec]]:
        """Yield each entry of `kinds` with its columns and its units, in the order of the units."""
        start = 0
        for spec, columns in sorted(self.column_spans(), key=lambda span: span[0].rank):
            size = spec.count * (spec.group_size or 1)
            yield Placement(spec, columns, slice(start, start + size))
            start += size

    @cached_property
    def unit_blocks(self) -> tuple[UnitBlock, ...]:
        """The visible units, in order."""
        blocks = []
        for unit_kind, placements in groupby(self.placements(), lambda placement: placement.spec.unit_kind):
            size = 0
            groups: list[int] = []
            for spec, _, units in placements:
                size += units.stop - units.start
                groups += spec.group_sizes * spec.count
            blocks.append(UnitBlock(unit_kind, size, tuple(groups)))
        return tuple(blocks)

    @cached_property
    def units(self) -> int:
        """How many visible units there are."""
        # Not from `unit_blocks`: this is how an imported file's claims are checked before anything is built from them.
        return sum(spec.count * (spec.group_size or 1) for spec in self.kinds)

    @cached_property
    def intensities(self) -> int:
        """How many units, at the start, hold probabilities and not states."""
        return sum(spec.count for spec in self.kinds if spec.is_probability)

    @cached_property
    def gaussian(self) -> int:
        """How many units are Gaussian."""
        return sum(block.size for block in self.unit_blocks if block.kind == "gaussian")

    @cached_property
    def groups(self) -> tuple[int, ...]:
        """The size of each softmax group."""
        return tuple(size for block in self.unit_blocks for size in block.groups)

    @cached_property
    def ordered_spans(self) -> tuple[slice, ...]:
        """For each ordered column, the units that are its bins, in ascending order."""
        spans = []
        for spec, _, units in self.placements():
            start = units.start
            for size, bins in zip(spec.group_sizes * spec.count, spec.bin_counts * spec.count, strict=True):
                if bins:
                    spans.append(slice(start, start + bins))
                start += size
        return tuple(spans)

    @cached_property
    def has_text(self) -> bool:
        return any(spec.is_text for spec in self.kinds)

    def private(self) -> Self:
        """Return the transform with nothing that only a few rows hold, as far as its specs can tell."""
        fields = {name: getattr(self, name) for name in Layout.model_fields}
        return self.model_validate(fields | {"kinds": [spec.for_model() for spec in self.kinds]})

    def without_labels(self) -> Self:
        return self.model_copy(update={"classes": [], "label_column": None})

    @model_validator(mode="after")
    def _check_widths(self) -> Self:
        shape = self.row_shape
        widths = {sum(spec.count for spec in self.kinds), math.prod(shape[:MAX_AXES])}
        if self.column_names:
            widths |= {len(self.column_names), len(set(self.column_names))}
        if widths != {self.columns} or min(shape, default=0) < 1 or len(shape) > MAX_AXES:
            raise ValueError("`kinds`, `row_shape` and `column_names` must each describe `columns` different columns")
        return self

    @model_validator(mode="after")
    def _check_kinds(self) -> Self:
        if any(spec.count > 1 and not spec.is_shared for spec in self.kinds):
            raise ValueError("each column of bins must have its own entry in `kinds`")
        if any(spec.rare_values for spec in self.kinds):
            raise ValueError("only a data set's `kinds` may have `rare`")
        earliest_first({span.start: spec for spec, span in self.column_spans() if isinstance(spec, Date)})
        return self
