"""Training a classifier on the labels' cross-entropy, with dropout. The network that it came from stays as it is."""

from collections.abc import Sequence

import torch
from torch import Tensor

from hypnic.engine.classifier import Classifier
from hypnic.engine.delta_rule import DeltaRule, states_of
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.metrics import Fit, measure_classifier
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise
from hypnic.engine.recipe import Recipe
from hypnic.engine.rows import Batch, Rows
from hypnic.engine.stages.stage import Stage
from hypnic.engine.units import Connection, Pace, Statistics, nothing, one_hot


class Backpropagation(Stage):
    labelled = True

    def __init__(
        self, network: Network, classifier: Classifier, kernels: Kernels, input_dropout: float, dropout: float
    ) -> None:
        super().__init__("finetune", network, kernels)
        self.classifier = classifier
        self._keeps = [1 - input_dropout] + [1 - dropout] * len(network.layers)

    def begin(self, rows: Rows, recipe: Recipe) -> None:
        self.rules = [DeltaRule(self.kernels, connection) for connection in self.classifier.connections]
        # A mask is a layer of units that are each on with the chance of being kept.
        self._masks = [
            Connection.of_bias(torch.full_like(connection.weight[:, 0], keep).logit())
            for connection, keep in zip(self.classifier.connections, self._keeps, strict=True)
        ]

    def step(self, batch: Batch, pace: Pace, noise: Noise) -> None:
        kernels, units, kept = self.kernels, batch.rows, []
        above_all = nothing(len(units), units)
        for (weight, bias, softmax), mask, keep in zip(
            self.classifier.connections, self._masks, self._keeps, strict=True
        ):
            kept.append(kernels.fire(above_all, mask, noise).states.mul_(units))
            # The totals are scaled up, not the inputs, which kernels need in [0, 1].
            totals = kernels.totals(kept[-1], weight, bias * keep).div_(keep)
            units = totals.softmax(1) if softmax else totals.sigmoid_()

        errors = one_hot(batch.labels, torch.empty_like(units)).sub_(units)
        shares = units.new_empty(len(units)).fill_(1 / len(units))
        for rule, inputs, keep in reversed(list(zip(self.rules, kept, self._keeps, strict=True))):
            # A dropped input is 0, and so is its error.
            below = errors if inputs is kept[0] else (errors @ rule.weight.value.T).mul_(inputs).div_(keep)
            kernels.learn(rule.weight, Statistics(inputs, errors, shares / keep), pace.rates, noise)
            kernels.learn_bias(rule.bias, errors, shares, None, pace.rates)
            if inputs is not kept[0]:
                errors = below.addcmul_(below, inputs, value=-1)

    def state(self) -> dict[str, Tensor]:
        return states_of(classifier=self.rules)

    def tensors(self) -> dict[str, Tensor]:
        return self.classifier.tensors()

    def measure(self, parts: Sequence[Rows], *, judged: bool) -> list[Fit]:
        return [measure_classifier(self.kernels, self.classifier, rows) for rows in parts]
