"""What a model is, apart from the values of its weights."""

from enum import StrEnum

from hypnic.spec.base import Record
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
