"""Training a classifier on the labels' cross-entropy, with dropout. The network that it came from stays as it is."""

from collections.abc import Sequence

import torch
from torch import Tensor

from hypnic.engine.evaluation.metrics import Fit, measure_classifier
from hypnic.engine.families.classifier import Classifier
from hypnic.engine.families.network import Network
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.kernels.statistics import Statistics
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, RowSet
from hypnic.engine.training.delta_rule import DeltaRule, equal_weights, stack_state
from hypnic.engine.training.recipe import Recipe, StepSettings
from hypnic.engine.training.stages.stage import Stage
from hypnic.engine.units.connection import Connection, no_inputs
from hypnic.engine.units.softmax import one_hot
from hypnic.engine.units.units import Units


class Backpropagation(Stage):
    classifier: Classifier
    labelled = True

    def __init__(
        self, network: Network, classifier: Classifier, kernels: Kernels, input_dropout: float, dropout: float
    ) -> None:
        super().__init__("finetune", network, kernels)
        self.classifier = classifier
        # For each connection, the probability that dropout keeps one of its inputs.
        self._keep_rates = [1 - input_dropout] + [1 - dropout] * len(network.layers)

    def begin(self, rows: RowSet, recipe: Recipe) -> None:
        connections = self.classifier.connections
        self.rules = [DeltaRule(self.kernels, connection, recipe.optimiser) for connection in connections]
        self._partly_labelled = rows.partly_labelled
        self._masks = list(map(_dropout_mask, connections, self._keep_rates))

    def step(self, batch: Batch, settings: StepSettings, noise: Noise) -> None:
        kept_inputs, probabilities = self._forward(batch.units, noise)
        labels = batch.labels
        row_weights = equal_weights(probabilities)
        if self._partly_labelled and labels is not None:  # the mean is over the rows that have a label
            has_label = (labels >= 0).to(row_weights)
            row_weights = has_label / has_label.sum().clamp(min=1)
            labels = labels.clamp(min=0)
        errors = one_hot(labels, torch.empty_like(probabilities)).sub_(probabilities)
        for depth in reversed(range(len(self.rules))):
            rule = self.rules[depth]
            inputs = kept_inputs[depth]
            keep_rate = self._keep_rates[depth]
            output_errors = errors
            if depth:  # σ′ = x − x², so a dropped input, which is 0, has no error
                errors = (output_errors @ rule.connection.weight.T).mul_(inputs).div_(keep_rate)
                errors.addcmul_(errors, inputs, value=-1)
            statistics = Statistics(inputs, output_errors, row_weights / keep_rate)
            self.kernels.update_weight(rule.parameters["weight"], statistics, settings.rates, noise)
            self.kernels.update_bias(rule.parameters["bias"], output_errors, row_weights, None, settings.rates)

    def fill_labels(self, batch: Batch, noise: Noise) -> Batch:
        """Leave them missing: such rows teach a classifier nothing."""
        return batch

    def fill_gaps(self, batch: Batch, noise: Noise) -> Batch:
        """Fill them without the labels, which the classifier's rows will not have."""
        filled = super().fill_gaps(batch._replace(labels=None), noise)
        return filled._replace(labels=batch.labels)

    def state(self) -> dict[str, Tensor]:
        return stack_state("classifier", self.rules)

    def tensors(self) -> dict[str, Tensor]:
        return self.classifier.tensors()

    def measure(self, row_sets: Sequence[RowSet], *, with_loss: bool) -> list[Fit]:
        return [measure_classifier(self.kernels, self.network, self.classifier, rows) for rows in row_sets]

    def _forward(self, means: Tensor, noise: Noise) -> tuple[list[Tensor], Tensor]:
        """Return what dropout leaves of each connection's inputs, and the labels' probabilities."""
        kept_inputs = []
        zeros = no_inputs(len(means), means)
        for connection, mask, keep_rate in zip(self.classifier.connections, self._masks, self._keep_rates, strict=True):
            kept = self.kernels.activate(zeros, mask, noise).states.mul_(means)
            kept_inputs.append(kept)
            # The logits are scaled up, not the inputs, which kernels need in [0, 1].
            logits = self.kernels.logits(kept, connection.weight, connection.bias * keep_rate).div_(keep_rate)
            means = logits.sigmoid_() if connection.units.are_binary else logits.softmax(1)
        return kept_inputs, means


def _dropout_mask(connection: Connection, keep_rate: float) -> Connection:
    """Return a unit for each of the connection's inputs, which is on with the probability of being kept."""
    bias = torch.full_like(connection.weight[:, 0], keep_rate).logit()
    return Connection.of_bias(bias, Units.binary(len(bias)))
