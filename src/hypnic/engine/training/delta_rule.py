"""The learning rule of both wake and sleep: teach a connection to predict sampled states from sampled states."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.densities import prediction_errors
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.kernels.statistics import Centres, Statistics
from hypnic.engine.noise import Noise
from hypnic.engine.optimisers import Momentum, Optimiser
from hypnic.engine.stepping import prefixed
from hypnic.engine.training.centring import Centring
from hypnic.engine.training.parameters import Parameters
from hypnic.engine.units.connection import Connection


class Prediction(NamedTuple):
    inputs: Tensor
    errors: Tensor  # targets − means
    log_probabilities: Tensor  # [rows], of the targets


class DeltaRule:
    def __init__(
        self,
        kernels: Kernels,
        connection: Connection,
        optimiser: type[Optimiser] = Momentum,
        centre: Tensor | None = None,
    ) -> None:
        """The centre, if any, is a running mean of the inputs."""
        self._kernels = kernels
        self.connection = connection
        self.parameters = Parameters(connection.tensors(), optimiser)
        self.centres = None if centre is None else Centres(centre, torch.zeros_like(connection.bias))
        self._centring = Centring(kernels, connection, centre, optimiser)

    def step(self, inputs: Tensor, targets: Tensor, rates: Tensor, noise: Noise) -> None:
        """Predict the targets and learn from the errors, with every row counting alike."""
        errors = self._kernels.activate(inputs, self.connection).means
        torch.sub(targets, errors, out=errors)
        self.update(inputs, errors, equal_weights(inputs), rates, noise)

    def predict(self, inputs: Tensor, targets: Tensor) -> Prediction:
        weight, bias, units, _ = self.connection
        errors = self._kernels.logits(inputs, weight, bias)
        log_probabilities = prediction_errors(self._kernels, units, errors, targets)
        return Prediction(inputs, errors, log_probabilities)

    def update(
        self,
        inputs: Tensor,
        errors: Tensor,
        row_weights: Tensor,
        rates: Tensor,
        noise: Noise,
        data_rows: int | None = None,
    ) -> None:
        """Learn from a prediction's errors. The centre follows the first `data_rows`, whose weights must sum to 1."""
        kernels = self._kernels
        units = self.connection.units
        unit_gradients = units.prediction_gradients(errors, inputs.shape[1])
        self.parameters.update_vectors(kernels, unit_gradients, row_weights, rates)
        units.constrain()

        with self._centring.weight_update(inputs, row_weights, data_rows or len(inputs)) as bias_row_weights:
            statistics = Statistics(inputs, errors, row_weights, self.centres)
            kernels.update_weight(self.parameters["weight"], statistics, rates, noise)
        kernels.update_bias(self.parameters["bias"], errors, bias_row_weights, None, rates)

    def state(self) -> dict[str, Tensor]:
        state = self.parameters.state()
        if self.centres:
            state["centre"] = self.centres.inputs
        return state


def equal_weights(rows: Tensor) -> Tensor:
    """Return the row weights that make a sum over these rows their mean."""
    return rows.new_empty(len(rows)).fill_(1 / len(rows))


def stack_state(name: str, rules: Sequence[DeltaRule]) -> dict[str, Tensor]:
    """Return the state of one rule for each layer."""
    state: dict[str, Tensor] = {}
    for depth, rule in enumerate(rules):
        state |= prefixed(f"{name}.{depth}.", rule.state())
    return state
