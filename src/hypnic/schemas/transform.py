"""How a model reads the user's columns."""

from typing import Self

from hypnic.schemas.datasets import Layout


class Transform(Layout):
    """How the user's rows map to a network's units. It is fitted on the training data and kept with the model."""

    low: float
    """The value that turns a unit off."""
    high: float
    """The value that turns a unit on."""
    whole_numbers: bool

    def without_labels(self) -> Self:
        return self.model_copy(update={"classes": []})
