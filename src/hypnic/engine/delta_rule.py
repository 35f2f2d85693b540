"""The learning rule of both wake and sleep: teach a connection to predict sampled states from sampled states."""

from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.units import Connection, Pace, Parameter


class DeltaRule:
    def __init__(self, kernels: Kernels, connection: Connection) -> None:
        self.kernels, self.connection = kernels, connection
        self.weight, self.bias = Parameter.of(connection.weight), Parameter.of(connection.bias)

    def step(self, inputs: Tensor, targets: Tensor, pace: Pace) -> None:
        errors = (targets - self.kernels.fire(inputs, self.connection).probabilities).div_(len(inputs))
        self.kernels.learn(self.weight, inputs, errors, pace.rates)
        self.kernels.learn(self.bias, inputs.new_ones(len(inputs), 1), errors, pace.rates)

    def state(self, name: str) -> dict[str, Tensor]:
        return {f"{name}.weight.velocity": self.weight.velocity, f"{name}.bias.velocity": self.bias.velocity}
