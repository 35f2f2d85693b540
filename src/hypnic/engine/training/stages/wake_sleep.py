"""Training a Helmholtz machine.

With one sample of the hidden states for each row, this is the wake-sleep of Hinton, Dayan, Frey and Neal (1995). With
more it is the reweighted wake-sleep of Bornschein and Bengio (2015).
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from hypnic.engine.evaluation.metrics import Fit, measure
from hypnic.engine.families.helmholtz import Helmholtz
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, RowSet, smoothed_mean
from hypnic.engine.training.delta_rule import DeltaRule, Prediction, equal_weights, stack_state
from hypnic.engine.training.recipe import Recipe, StepSettings
from hypnic.engine.training.stages.stage import MEAN_ROWS, Stage
from hypnic.engine.units.connection import Connection, no_inputs


class WakeSleep(Stage):
    network: Helmholtz

    def __init__(self, network: Helmholtz, kernels: Kernels, samples: int, *, fresh: bool) -> None:
        """A fresh machine first gets the visible biases that fit the data's means."""
        super().__init__("wake-sleep", network, kernels)
        self._samples = samples
        self._fresh = fresh

    def begin(self, rows: RowSet, recipe: Recipe) -> None:
        network = self.network
        rows = rows.at_most(MEAN_ROWS)
        sums = torch.stack([chunk.units.sum(0) for chunk in rows.chunks(network.width)]).sum(0)
        means = network.recognise(self.kernels.exact, smoothed_mean(sums[None], len(rows)))  # [1, units] for each layer
        if self._fresh:
            network.layers[0].visible_bias.copy_(network.visible.logits_for(means[0])[0])

        def rule(connection: Connection, input_means: Tensor) -> DeltaRule:
            centre = input_means[0].clone() if recipe.centering else None
            return DeltaRule(self.kernels, connection, recipe.optimiser, centre)

        self.recognition = [rule(layer.up, means[depth]) for depth, layer in enumerate(network.layers)]
        self.generative = [rule(layer.down, means[depth + 1]) for depth, layer in enumerate(network.layers)]
        self.generative.append(DeltaRule(self.kernels, network.top_connection, recipe.optimiser))

    def step(self, batch: Batch, settings: StepSettings, noise: Noise) -> None:
        rows = len(batch.units)
        wake_rows = rows * self._samples
        wake = self.network.recognise(self.kernels, batch.units.repeat(self._samples, 1), noise)
        sleep = self._dream(rows, noise)

        # With one sample, q would learn from its own samples: noise, with a mean of 0.
        reweighted = self._samples > 1
        up_states = [torch.cat(both) for both in zip(wake, sleep, strict=True)] if reweighted else sleep
        down = _predict(self.generative, [*wake[1:], no_inputs(wake_rows, batch.units)], wake)
        up = _predict(self.recognition, up_states[:-1], up_states[1:])

        down_weights = up_weights = equal_weights(batch.units)
        if reweighted:
            down_weights = self._importance_weights(down, up, rows)
            up_weights = torch.cat([down_weights, up_weights])
        for rule, prediction in zip(self.generative, down, strict=True):
            rule.update(prediction.inputs, prediction.errors, down_weights, settings.rates, noise, wake_rows)
        for rule, prediction in zip(self.recognition, up, strict=True):
            rule.update(prediction.inputs, prediction.errors, up_weights, settings.rates, noise, wake_rows)

    def state(self) -> dict[str, Tensor]:
        return stack_state("generative", self.generative) | stack_state("recognition", self.recognition)

    def measure(self, row_sets: Sequence[RowSet], *, with_loss: bool) -> list[Fit]:
        return [measure(self.kernels, self.network, rows, 0, self._samples) for rows in row_sets]

    def _dream(self, count: int, noise: Noise) -> list[Tensor]:
        """Draw every layer from the top down."""
        network = self.network
        features = self.kernels.activate(no_inputs(count, network.prior), network.top_connection, noise).states
        return network.generate(self.kernels, features, noise, draw_rows=True)

    def _importance_weights(self, down: list[Prediction], up: list[Prediction], rows: int) -> Tensor:
        """Return p(v, h) / q(h | v) for each waking sample, scaled so that each row's sum to 1 / rows."""
        log_p = torch.stack([prediction.log_probabilities for prediction in down]).sum(0)
        log_q = torch.stack([prediction.log_probabilities[:-rows] for prediction in up]).sum(0)  # without the dreams
        weights = (log_p - log_q).view(self._samples, rows).softmax(0)
        return weights.view(-1).div_(rows)


def _predict(rules: list[DeltaRule], inputs: list[Tensor], targets: list[Tensor]) -> list[Prediction]:
    return [rule.predict(*pair) for rule, *pair in zip(rules, inputs, targets, strict=True)]
