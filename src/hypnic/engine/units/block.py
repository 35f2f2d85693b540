"""What every kind of unit must define."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

from torch import Tensor

RAREST = 1e-5  # the least probability that `logits_for` gives any state
INTEGRATION_POINTS = 32  # in `offsets_for`


class Activations(NamedTuple):
    """The means of some units, and a sample of their states. Both are [rows, units]."""

    means: Tensor
    states: Tensor  # the means themselves, if nothing was drawn

    @classmethod
    def only_states(cls, states: Tensor) -> "Activations":
        """Return a target for the states alone, for when the means are not needed."""
        return cls(states, states)

    def columns(self, span: slice) -> "Activations":
        return Activations(self.means[:, span], self.states[:, span])

    def means_then_states(self, count: int) -> Tensor:
        """Return the means of the first `count` units beside the states of the rest."""
        if count == 0:
            return self.states
        if count == self.states.shape[1]:
            return self.means
        mixed = self.states.clone()
        mixed[:, :count] = self.means[:, :count]
        return mixed


@dataclass(frozen=True)
class Block(ABC):
    """Neighbouring units of one kind.

    A unit's *logit* is its bias plus its weighted inputs. Whatever the kind, states x then have the log-probability

        x · logits − self_energy(x) − log_normaliser(logits).

    A kind's own parameters are the tensor fields of its dataclass, with one value for each unit. The self-energy must
    be linear in them, since annealing interpolates them and a temperature divides them.

    The methods are plain torch, and take tensors [rows, size]. A back end may have a faster kernel for a kind.
    """

    name: ClassVar[str]  # in plans and model files
    bounded: ClassVar[bool] = True  # whether states lie in [0, 1], as products in integers require

    size: int

    @classmethod
    def new(cls, size: int, groups: tuple[int, ...] = ()) -> Self:
        """Return untrained units. `groups` says how many of them each column has, if a column has several."""
        return cls(size)

    @abstractmethod
    def means(self, logits: Tensor) -> Tensor: ...

    @abstractmethod
    def draw(self, logits: Tensor, means: Tensor, uniform: Tensor) -> Tensor:
        """Return a sample of the states, made from one uniform number for each unit."""

    @abstractmethod
    def log_normaliser(self, logits: Tensor) -> Tensor:
        """Return one number for each row."""

    @abstractmethod
    def logits_for(self, means: Tensor) -> Tensor:
        """Return the logits at which the units have these means."""

    def offsets_for(self, logits: Tensor, means: Tensor) -> Tensor:
        """Return each unit's part of −log_normaliser, give or take a constant, to score rows that are partly known.

        The means are the log-normaliser's gradient, so this integrates them from logits of 0, by the midpoint rule.
        A kind that has a closed form can give that instead.
        """
        midpoints = [(point + 0.5) / INTEGRATION_POINTS for point in range(INTEGRATION_POINTS)]
        return -logits * sum(self.means(logits * midpoint) for midpoint in midpoints) / INTEGRATION_POINTS

    @property
    def most_on(self) -> int:
        """How many of the units' states can be other than 0 at once."""
        return self.size

    def self_energy(self, states: Tensor) -> Tensor | float:
        """Return the part of each row's energy that owes nothing to the logits."""
        return 0

    def are_states(self, values: Tensor) -> bool:
        """Return whether the units can take all of these values, which then have a likelihood."""
        return True

    # Only a kind with parameters of its own needs the rest.

    def parameters(self) -> dict[str, Tensor]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}

    def gradients(self, states: Tensor) -> dict[str, Tensor]:
        """Return each row's gradient of −self_energy, by parameter. An RBM learns from these."""
        return {}

    def prediction_gradients(self, errors: Tensor, inputs: int) -> dict[str, Tensor]:
        """Return each row's gradient of its targets' log-probability, by parameter. Wake-sleep learns from these.

        The errors are the targets less the means. They may be rescaled in place, for the weights from so many inputs.
        """
        return {}

    def constrain(self) -> None:  # noqa: B027 (most kinds have nothing to do)
        """Bring the parameters back into their range after an update, in place."""

    def fault(self) -> str | None:
        """Return what makes imported parameters unusable, if anything does."""
        return None

    def activate(self, activations: Activations, uniform: Tensor | None) -> None:
        """Turn the logits that stand in `activations.means` into means and, given uniform numbers, states."""
        logits = activations.means
        means = self.means(logits)
        if uniform is None:
            activations.means.copy_(means)
            return
        states = self.draw(logits, means, uniform)
        activations.means.copy_(means)
        activations.states.copy_(states)  # last, since the two may be one tensor
