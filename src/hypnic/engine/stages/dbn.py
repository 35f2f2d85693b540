"""The stages of training a DBN: greedy pretraining of one layer, and up-down over all of them."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor

from hypnic.engine.contrastive_divergence import ContrastiveDivergence
from hypnic.engine.dbn import DBN
from hypnic.engine.delta_rule import DeltaRule, states_of
from hypnic.engine.densities import bias_for
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.likelihood.partition import Annealing
from hypnic.engine.metrics import Fit, measure
from hypnic.engine.noise import Noise
from hypnic.engine.recipe import Recipe
from hypnic.engine.rows import Batch, Rows, smoothed_mean
from hypnic.engine.stages.stage import MEAN_ROWS, Stage
from hypnic.engine.units import Centres, Pace

# A rough AIS, to judge epochs by. Cheaper proxies mislead: pseudo-likelihood chose an epoch 36 nats worse on MNIST.
JUDGING_CHAINS, JUDGING_STEPS = 50, 1000


class UnderAnRbm(Stage):
    network: DBN

    def measure(self, parts: Sequence[Rows], *, judged: bool) -> list[Fit]:
        log_partition = None
        if judged and not self.labelled:
            base_rates = self._top_mean(parts[0])
            annealing = Annealing(self.kernels.exact, self.network.top, base_rates, JUDGING_CHAINS, JUDGING_STEPS, 0)
            for index in range(annealing.steps):
                annealing.step(index)
            log_partition = float(annealing.estimate().value)
        return [measure(self.kernels, self.network, rows, log_partition) for rows in parts]

    def _top_mean(self, rows: Rows) -> Tensor:
        """Of the top RBM's visible units."""
        rows, network = rows.at_most(MEAN_ROWS), self.network
        sums = (network.top_visible(self.kernels, chunk).sum(0) for chunk in rows.chunks(network.width))
        return smoothed_mean(reduce(torch.add, sums), len(rows))

    def _top_rule(self, mean: Tensor, recipe: Recipe) -> ContrastiveDivergence:
        top = self.network.top
        centres = Centres(mean, (mean @ top.weight + top.hidden_bias).sigmoid()) if recipe.centering else None
        return ContrastiveDivergence(self.kernels, top, chains=recipe.batch_size * recipe.persistent, centres=centres)


class Greedy(UnderAnRbm):
    """Train the top RBM on the probabilities that the fixed layers below give it."""

    def __init__(self, network: DBN, kernels: Kernels, *, fresh: bool) -> None:
        super().__init__(f"layer-{len(network.layers)}", network, kernels)
        self._fresh = fresh

    def begin(self, rows: Rows, recipe: Recipe) -> None:
        top, mean = self.network.top, self._top_mean(rows)
        if self._fresh:
            top.visible_bias.copy_(bias_for(top.down, mean))
        self.top = self._top_rule(mean, recipe)

    def step(self, batch: Batch, pace: Pace, noise: Noise) -> None:
        features = self.network.recognise(self.kernels, batch.rows)[-1]
        self.top.step(features, batch.labels, pace, noise)

    def state(self) -> dict[str, Tensor]:
        return self.top.state()

    def work(self, gibbs_steps: int) -> int:
        *directed, top = (layer.weight.numel() for layer in self.network.layers)
        return sum(directed) + top * (2 * gibbs_steps + 3)


class UpDown(UnderAnRbm):
    """Wake-sleep under a top RBM (Hinton, Osindero and Teh 2006). The network must be untied."""

    def begin(self, rows: Rows, recipe: Recipe) -> None:
        self.top = self._top_rule(self._top_mean(rows), recipe)
        self.generative = [DeltaRule(self.kernels, layer.down) for layer in self.network.directed]
        self.recognition = [DeltaRule(self.kernels, layer.up) for layer in self.network.directed]

    def step(self, batch: Batch, pace: Pace, noise: Noise) -> None:
        wake = self.network.recognise(self.kernels, batch.rows, noise)
        fantasy = self.top.step(wake[-1], batch.labels, pace, noise)
        # Pixels stay probabilities, as in the paper. The means of other units look like no row of data.
        features, mixed = fantasy[:, : self.network.top.features], self.network.layers[0].down.is_mixed
        sleep = self.network.generate(self.kernels, features, noise, draw_rows=mixed)
        # Each rule reads only its own weights, so every prediction is made before the update that would change it.
        for depth, (generative, recognition) in enumerate(zip(self.generative, self.recognition, strict=True)):
            generative.step(wake[depth + 1], wake[depth], pace, noise)
            recognition.step(sleep[depth], sleep[depth + 1], pace, noise)

    def state(self) -> dict[str, Tensor]:
        return self.top.state() | states_of(generative=self.generative, recognition=self.recognition)

    def work(self, gibbs_steps: int) -> int:
        *directed, top = (layer.weight.numel() for layer in self.network.layers)
        return 6 * sum(directed) + top * (2 * gibbs_steps + 3)


def pretraining(network: DBN, kernels: Kernels, trained: int = 0) -> list[Stage]:
    """Each layer above the `trained` ones in turn. If there is none, the top RBM trains on."""
    depths = range(trained + 1, len(network.layers) + 1)
    fresh: list[Stage] = [Greedy(DBN(network.layers[:depth]), kernels, fresh=True) for depth in depths]
    return fresh or [Greedy(network, kernels, fresh=False)]


def up_down(network: DBN, kernels: Kernels) -> list[Stage]:
    return [UpDown("up-down", network.untied(), kernels)]
