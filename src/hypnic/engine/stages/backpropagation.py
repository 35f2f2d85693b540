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
        kept, probabilities = self._forward(batch.rows, noise)
        errors = one_hot(batch.labels, torch.empty_like(probabilities)).sub_(probabilities)
        shares = errors.new_empty(len(errors)).fill_(1 / len(errors))
        for depth in reversed(range(len(kept))):
            rule, inputs, keep, above = self.rules[depth], kept[depth], self._keeps[depth], errors
            if depth:  # σ′ = x − x², so a dropped input, which is 0, has no error
                errors = (above @ rule.weight.value.T).mul_(inputs).div_(keep)
                errors.addcmul_(errors, inputs, value=-1)
            self.kernels.learn(rule.weight, Statistics(inputs, above, shares / keep), pace.rates, noise)
            self.kernels.learn_bias(rule.bias, above, shares, None, pace.rates)

    def fill_in(self, batch: Batch, noise: Noise) -> Batch:
        """Blind to the labels, as the classifier's rows will be."""
        return super().fill_in(batch._replace(labels=None), noise)._replace(labels=batch.labels)

    def _forward(self, units: Tensor, noise: Noise) -> tuple[list[Tensor], Tensor]:
        """What dropout leaves of each connection's inputs, and the labels' probabilities."""
        kept, no_inputs = [], nothing(len(units), units)
        for rule, mask, keep in zip(self.rules, self._masks, self._keeps, strict=True):
            weight, bias, groups, _ = rule.connection
            kept.append(self.kernels.fire(no_inputs, mask, noise).states.mul_(units))
            # The totals are scaled up, not the inputs, which kernels need in [0, 1].
            totals = self.kernels.totals(kept[-1], weight, bias * keep).div_(keep)
            units = totals.softmax(1) if groups else totals.sigmoid_()
        return kept, units

    def state(self) -> dict[str, Tensor]:
        return states_of(classifier=self.rules)

    def tensors(self) -> dict[str, Tensor]:
        return self.classifier.tensors()

    def measure(self, parts: Sequence[Rows], *, judged: bool) -> list[Fit]:
        return [measure_classifier(self.kernels, self.network, self.classifier, rows) for rows in parts]
