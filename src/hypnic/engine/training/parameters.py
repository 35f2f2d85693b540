"""The tensors that one learning rule moves, each with its optimiser."""

from collections.abc import Mapping

from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.optimisers import Optimiser
from hypnic.engine.stepping import prefixed


class Parameters(dict[str, Optimiser]):
    """The optimisers, by the names of their tensors."""

    def __init__(self, tensors: Mapping[str, Tensor], optimiser: type[Optimiser]) -> None:
        super().__init__({name: optimiser(tensor) for name, tensor in tensors.items()})

    def update_vectors(
        self, kernels: Kernels, gradients: Mapping[str, Tensor], row_weights: Tensor, rates: Tensor
    ) -> None:
        """Move each named vector up the weighted sum of its rows' gradients."""
        for name, gradient in gradients.items():
            kernels.update_bias(self[name], gradient, row_weights, None, rates)

    def state(self) -> dict[str, Tensor]:
        state: dict[str, Tensor] = {}
        for name, optimiser in self.items():
            state |= prefixed(f"{name}.", optimiser.state())
        return state
