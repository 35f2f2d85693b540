"""The shape of a network: its units, with no weights between them yet."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from hypnic.engine.units.units import Units


class Architecture(NamedTuple):
    visible: Units  # those that the data sets
    hidden: Sequence[Units]  # from the data upward
    classes: int = 0  # the size of the top RBM's label group

    @classmethod
    def binary(cls, columns: int, hidden: Sequence[int], classes: int = 0) -> "Architecture":
        return cls(Units.binary(columns), [Units.binary(size) for size in hidden], classes)

    def layers(self) -> Iterator[tuple[Units, Units]]:
        """Yield the units below and above each layer of weights."""
        return pairwise([self.visible, *self.hidden])

    def above(self, layers: int) -> "Architecture":
        """Return the shape of what lies on top of so many layers of weights."""
        return Architecture(self.hidden[layers - 1], self.hidden[layers:], self.classes)
