"""The stages of training a DBN: greedy pretraining of one layer, and up-down over all of them."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from hypnic.engine.contrastive_divergence import ContrastiveDivergence
from hypnic.engine.dbn import DBN
from hypnic.engine.delta_rule import DeltaRule
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.recipe import Recipe
from hypnic.engine.rows import Batch, Rows
from hypnic.engine.units import Centres, Pace

MEAN_ROWS = 10_000  # enough to estimate where biases and centres start


class Stage(ABC):
    """A way to learn a network from batches. It holds no memory of its own until `begin`."""

    def __init__(self, name: str, network: DBN, kernels: Kernels) -> None:
        self.name, self.network, self.kernels = name, network, kernels

    @abstractmethod
    def begin(self, rows: Rows, recipe: Recipe) -> None: ...

    @abstractmethod
    def step(self, batch: Batch, pace: Pace, noise: Noise) -> None: ...

    @abstractmethod
    def state(self) -> dict[str, Tensor]:
        """The live tensors, besides the network's, that the next step depends on."""

    @abstractmethod
    def work(self, gibbs_steps: int) -> int:
        """Roughly, the multiplications spent on one row."""

    def _top_mean(self, rows: Rows) -> Tensor:
        """The mean of the top RBM's visible units, smoothed: some are always off."""
        rows = rows.at_most(MEAN_ROWS)
        sums, counts = self.network.class_sums(self.kernels, rows)
        return (torch.cat([sums.sum(0), counts[: self.network.top.classes]]) + 1) / (len(rows) + 2)

    def _top_rule(self, mean: Tensor, recipe: Recipe) -> ContrastiveDivergence:
        top = self.network.top
        centres = Centres(mean, (mean @ top.weight + top.hidden_bias).sigmoid()) if recipe.centering else None
        return ContrastiveDivergence(self.kernels, top, chains=recipe.batch_size * recipe.persistent, centres=centres)


class Greedy(Stage):
    """Train the top RBM on the probabilities that the fixed layers below give it."""

    def begin(self, rows: Rows, recipe: Recipe) -> None:
        top, mean = self.network.top, self._top_mean(rows)
        top.visible_bias.copy_(torch.cat([mean[: top.features].logit(), mean[top.features :].log()]))
        self.top = self._top_rule(mean, recipe)

    def step(self, batch: Batch, pace: Pace, noise: Noise) -> None:
        features = self.network.recognise(self.kernels, batch.rows)[-1]
        self.top.step(features, batch.labels, pace, noise)

    def state(self) -> dict[str, Tensor]:
        return self.top.state()

    def work(self, gibbs_steps: int) -> int:
        *directed, top = (layer.weight.numel() for layer in self.network.layers)
        return sum(directed) + top * (2 * gibbs_steps + 3)


class UpDown(Stage):
    """Wake-sleep under a top RBM (Hinton, Osindero and Teh 2006). The network must be untied."""

    def begin(self, rows: Rows, recipe: Recipe) -> None:
        self.top = self._top_rule(self._top_mean(rows), recipe)
        self.generative = [DeltaRule(self.kernels, layer.down) for layer in self.network.directed]
        self.recognition = [DeltaRule(self.kernels, layer.up) for layer in self.network.directed]

    def step(self, batch: Batch, pace: Pace, noise: Noise) -> None:
        wake = self.network.recognise(self.kernels, batch.rows, noise)
        fantasy = self.top.step(wake[-1], batch.labels, pace, noise)
        sleep = self.network.generate(self.kernels, fantasy[:, : self.network.top.features], noise)
        # Each rule reads only its own weights, so every prediction is made before the update that would change it.
        for depth, (generative, recognition) in enumerate(zip(self.generative, self.recognition, strict=True)):
            generative.step(wake[depth + 1], wake[depth], pace, noise)
            recognition.step(sleep[depth], sleep[depth + 1], pace, noise)

    def state(self) -> dict[str, Tensor]:
        state = self.top.state()
        for depth, (generative, recognition) in enumerate(zip(self.generative, self.recognition, strict=True)):
            state |= generative.state(f"generative.{depth}") | recognition.state(f"recognition.{depth}")
        return state

    def work(self, gibbs_steps: int) -> int:
        *directed, top = (layer.weight.numel() for layer in self.network.layers)
        return 6 * sum(directed) + top * (2 * gibbs_steps + 3)


def pretraining(network: DBN, kernels: Kernels) -> list[Stage]:
    depths = range(1, len(network.layers) + 1)
    return [Greedy(f"layer-{depth}", DBN(network.layers[:depth]), kernels) for depth in depths]


def wake_sleep(network: DBN, kernels: Kernels) -> list[Stage]:
    return [UpDown("up-down", network.untied(), kernels)]
