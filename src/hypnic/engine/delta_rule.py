"""The learning rule of both wake and sleep: teach a connection to predict sampled states from sampled states."""

from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.units import Connection, Pace, Parameter, Statistics


class DeltaRule:
    def __init__(self, kernels: Kernels, connection: Connection) -> None:
        self.kernels, self.connection = kernels, connection
        self.weight, self.bias = Parameter.of(connection.weight), Parameter.of(connection.bias)

    def step(self, inputs: Tensor, targets: Tensor, pace: Pace, noise: Noise) -> None:
        excess = self.kernels.fire(inputs, self.connection).probabilities.sub_(targets)
        shares = inputs.new_empty(len(inputs)).fill_(-1 / len(inputs))
        self.kernels.learn(self.weight, Statistics(inputs, excess, shares), pace.rates, noise)
        self.kernels.learn_bias(self.bias, excess, shares, None, pace.rates)

    def state(self, name: str) -> dict[str, Tensor]:
        return {f"{name}.weight.velocity": self.weight.velocity, f"{name}.bias.velocity": self.bias.velocity}
