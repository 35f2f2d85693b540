"""The two operations that every algorithm is made of, *fire* and *learn*, in plain torch for any device and dtype.

The tuned back ends replace the parts below the line, and are tested against these.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from hypnic.engine.noise import Draw, Noise
from hypnic.engine.units import Connection, Firing, Parameter


class Kernels:
    name = "plain"

    def fire(self, inputs: Tensor, connection: Connection, noise: Noise | None = None) -> Firing:
        """Product, bias, activation and, given noise, a sample."""
        return self.activate(self.product(inputs, connection.weight), connection, noise.draw() if noise else None)

    def learn(
        self, parameter: Parameter, inputs: Tensor, errors: Tensor, rates: Tensor, centre: Tensor | None = None
    ) -> None:
        """Move the parameter along (inputs − centre)ᵀ errors, with momentum and weight decay."""
        if centre is not None:
            # As one more row of the product, so that sparse inputs stay sparse.
            inputs = torch.cat([inputs, centre[None]])
            errors = torch.cat([errors, -errors.sum(0, keepdim=True)])
        self.ascend(parameter, self.product(inputs.T, errors), rates)

    # ---

    def for_reuse(self, weight: Tensor) -> Tensor:
        """The same weights, laid out for several products in a row."""
        return weight

    def product(self, left: Tensor, right: Tensor) -> Tensor:
        return left @ right

    def activate(self, totals: Tensor, connection: Connection, draw: Draw | None) -> Firing:
        """Overwrites `totals` [rows, units]."""
        first = totals.shape[1] - connection.softmax
        totals += connection.bias
        group = totals[:, first:].softmax(1) if connection.softmax else None
        probabilities = totals.sigmoid_()
        if group is not None:
            probabilities[:, first:] = group
        if draw is None:
            return Firing(probabilities, probabilities)

        uniform = self.uniform(draw, probabilities)
        if group is None:
            return Firing(probabilities, uniform.lt_(probabilities))
        # The last unit takes whatever the others leave, so rounding can never switch the whole group off.
        chosen = (group[:, :-1].cumsum(1) <= uniform[:, first, None]).sum(1, keepdim=True)
        states = uniform.lt_(probabilities)
        states[:, first:].zero_().scatter_(1, chosen, 1.0)
        return Firing(probabilities, states)

    def uniform(self, draw: Draw, like: Tensor) -> Tensor:
        return draw.uniform(*like.shape).to(like.dtype)

    def ascend(self, parameter: Parameter, gradient: Tensor, rates: Tensor) -> None:
        """Overwrites `gradient`."""
        rate, momentum, decay = rates
        if parameter.decays:
            gradient.addcmul_(parameter.value, decay, value=-1)
        parameter.value.add_(parameter.velocity.mul_(momentum).addcmul_(gradient, rate))

    def repeatable(self, step: Callable[[], None]) -> Callable[[], None]:
        """Prepare a step that will run many times, on the same tensors and with the same shapes."""
        return step
