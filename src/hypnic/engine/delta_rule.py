"""The learning rule of both wake and sleep: teach a connection to predict sampled states from sampled states."""

from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.densities import compare, learn_precision
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.units import Centres, Connection, Pace, Parameter, Statistics

SAFE_INPUTS = 40  # of a Gaussian unit: more that moved together would make it overshoot at the usual rates


class Prediction(NamedTuple):
    inputs: Tensor
    errors: Tensor  # targets − means
    log_probabilities: Tensor  # [rows], of the targets


class DeltaRule:
    def __init__(self, kernels: Kernels, connection: Connection, centre: Tensor | None = None) -> None:
        """The centre, if any, is a running mean of the inputs."""
        self.kernels, self.connection = kernels, connection
        self.weight, self.bias = Parameter.of(connection.weight), Parameter.of(connection.bias)
        self.precision = None if connection.precision is None else Parameter.of(connection.precision)
        self.centres = None if centre is None else Centres(centre, torch.zeros_like(connection.bias))

    def step(self, inputs: Tensor, targets: Tensor, pace: Pace, noise: Noise) -> None:
        """Uncentred, with every row counting alike."""
        errors = self.kernels.fire(inputs, self.connection).probabilities
        torch.sub(targets, errors, out=errors)
        self.learn(inputs, errors, inputs.new_empty(len(inputs)).fill_(1 / len(inputs)), pace, noise)

    def predict(self, inputs: Tensor, targets: Tensor) -> Prediction:
        totals = self.kernels.totals(inputs, self.connection.weight, self.connection.bias)
        return Prediction(inputs, totals, compare(self.kernels, self.connection, totals, targets))

    def learn(
        self, inputs: Tensor, errors: Tensor, shares: Tensor, pace: Pace, noise: Noise, data_rows: int | None = None
    ) -> None:
        """The centre follows the first `data_rows`, whose shares must sum to 1."""
        if self.precision:
            gaussian, precision = errors[:, self.connection.gaussian], self.precision.value
            excess = gaussian.square().sub_(precision.reciprocal())
            # A mean is total / precision, and has no bound. So it moves at one safe speed, whatever those two sizes.
            gaussian.mul_(precision).mul_(min(1, SAFE_INPUTS / inputs.shape[1]))
            learn_precision(self.kernels, self.precision, excess, shares, pace.rates)
        bias_shares = shares
        if self.centres:
            bias_shares = self.kernels.recentre(self.centres.inputs, inputs, shares, data_rows or len(inputs))
        self.kernels.learn(self.weight, Statistics(inputs, errors, shares, self.centres), pace.rates, noise)
        self.kernels.learn_bias(self.bias, errors, bias_shares, None, pace.rates)

    def state(self, name: str) -> dict[str, Tensor]:
        state = {f"{name}.weight.velocity": self.weight.velocity, f"{name}.bias.velocity": self.bias.velocity}
        state |= {f"{name}.precision.velocity": self.precision.velocity} if self.precision else {}
        return state | ({f"{name}.centre": self.centres.inputs} if self.centres else {})


def states_of(**rules: list[DeltaRule]) -> dict[str, Tensor]:
    named = (rule.state(f"{name}.{depth}") for name, stack in rules.items() for depth, rule in enumerate(stack))
    return {name: tensor for state in named for name, tensor in state.items()}
