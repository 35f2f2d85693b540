"""Training a Helmholtz machine.

With one code for each row this is the wake-sleep of Hinton, Dayan, Frey and Neal (1995). With more it is the reweighted
wake-sleep of Bornschein and Bengio (2015).
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from hypnic.engine.delta_rule import DeltaRule, states_of
from hypnic.engine.densities import bias_for
from hypnic.engine.helmholtz import Helmholtz
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.metrics import Fit, measure
from hypnic.engine.noise import Noise
from hypnic.engine.recipe import Recipe
from hypnic.engine.rows import Batch, Rows, smoothed_mean
from hypnic.engine.stages.stage import MEAN_ROWS, Stage
from hypnic.engine.units import Connection, Pace, nothing


class WakeSleep(Stage):
    network: Helmholtz

    def __init__(self, network: Helmholtz, kernels: Kernels, samples: int, *, fresh: bool) -> None:
        super().__init__("wake-sleep", network, kernels)
        self._samples, self._fresh = samples, fresh

    def begin(self, rows: Rows, recipe: Recipe) -> None:
        kernels, layers, rows = self.kernels, self.network.layers, rows.at_most(MEAN_ROWS)
        sums = torch.stack([chunk.rows.sum(0) for chunk in rows.chunks(self.network.width)]).sum(0)
        means = [each[0] for each in self.network.recognise(kernels.exact, smoothed_mean(sums[None], len(rows)))]
        if self._fresh:
            layers[0].visible_bias.copy_(bias_for(layers[0].down, means[0]))

        def rule(connection: Connection, mean: Tensor) -> DeltaRule:
            return DeltaRule(kernels, connection, mean.clone() if recipe.centering else None)

        self.recognition = [rule(layer.up, mean) for layer, mean in zip(layers, means, strict=False)]
        self.generative = [rule(layer.down, mean) for layer, mean in zip(layers, means[1:], strict=True)]
        self.generative.append(DeltaRule(kernels, Connection.of_bias(self.network.prior)))

    def step(self, batch: Batch, pace: Pace, noise: Noise) -> None:
        kernels, network, rows, samples = self.kernels, self.network, len(batch.rows), self._samples
        wake = network.recognise(kernels, batch.rows.repeat(samples, 1), noise)
        above_all = nothing(rows * samples, batch.rows)
        sleep = network.generate(kernels, network.draw_features(kernels, rows, noise), noise, draw_rows=True)

        # With one code, q would learn from its own samples: noise, with a mean of 0.
        taught = [torch.cat(both) for both in zip(wake, sleep, strict=True)] if samples > 1 else sleep
        down = list(map(DeltaRule.predict, self.generative, [*wake[1:], above_all], wake))
        up = list(map(DeltaRule.predict, self.recognition, taught, taught[1:]))
        down_shares = up_shares = batch.rows.new_empty(rows).fill_(1 / rows)
        if samples > 1:
            log_p = torch.stack([each.log_probabilities for each in down]).sum(0)
            log_q = torch.stack([each.log_probabilities[:-rows] for each in up]).sum(0)
            down_shares = (log_p - log_q).view(samples, rows).softmax(0).view(-1).div_(rows)
            up_shares = torch.cat([down_shares, up_shares])

        for rules, predictions, shares in (self.generative, down, down_shares), (self.recognition, up, up_shares):
            for rule, (inputs, errors, _) in zip(rules, predictions, strict=True):
                rule.learn(inputs, errors, shares, pace, noise, data_rows=rows * samples)

    def state(self) -> dict[str, Tensor]:
        return states_of(generative=self.generative, recognition=self.recognition)

    def measure(self, parts: Sequence[Rows], *, judged: bool) -> list[Fit]:
        return [measure(self.kernels, self.network, rows, 0, self._samples) for rows in parts]
