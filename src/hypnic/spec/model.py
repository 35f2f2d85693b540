"""What a model is, apart from the values of its weights."""

from enum import StrEnum
from itertools import pairwise
from typing import Self

from hypnic.spec.base import Label, Record
from hypnic.spec.transform import Transform


class Family(StrEnum):
    RBM = "rbm"
    DBN = "dbn"
    HELMHOLTZ = "helmholtz"


class ModelSpec(Record):
    """A job's plan, a model's row and a model's file all describe the model with this."""

    family: Family
    hidden: list[int]
    """The size of each hidden layer, from the data upward."""
    hidden_kind: str = "bernoulli"
    """The kind of the hidden units, as the engine names it."""
    label_group: bool = False
    """Whether the top RBM has the labels among its visible units."""
    finetuned: bool = False
    """Whether the model also holds a classifier that was trained by backpropagation."""
    transform: Transform

    @property
    def layer_sizes(self) -> list[int]:
        """The number of units in each layer, the visible one first."""
        return [self.transform.units, *self.hidden]

    @property
    def weight_count(self) -> int:
        """The number of connections between neighbouring layers, and between the top one and the labels."""
        between_layers = sum(below * above for below, above in pairwise(self.layer_sizes))
        return between_layers + len(self.transform.classes) * self.hidden[-1]

    def with_classes(self, classes: list[Label], label_column: str | None = None) -> Self:
        transform = self.transform.model_copy(update={"classes": classes, "label_column": label_column})
        return self.model_copy(update={"transform": transform})

    def private(self) -> Self:
        """Return the spec as another user may see it. A model from Hypnic 0.2 has its columns' exact extremes."""
        return self.model_copy(update={"transform": self.transform.private()}) if self.transform.gaussian else self

    def without_classifier(self) -> Self:
        """Return the spec after further generative training, which a classifier would no longer match."""
        spec = self.model_copy(update={"finetuned": False})
        return spec if self.label_group else spec.with_classes([])
