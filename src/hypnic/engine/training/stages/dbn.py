"""The stages of training a DBN: greedy pretraining of one layer, and up-down over all of them."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor

from hypnic.engine.basis import Basis
from hypnic.engine.chains.clusters import Clusters, find_clusters
from hypnic.engine.evaluation.metrics import Fit, measure
from hypnic.engine.evaluation.partition import Annealing
from hypnic.engine.families.dbn import DBN
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.kernels.statistics import Centres
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, RowSet, smoothed_mean
from hypnic.engine.stepping import prefixed
from hypnic.engine.training.contrastive_divergence import ContrastiveDivergence
from hypnic.engine.training.delta_rule import DeltaRule, stack_state
from hypnic.engine.training.recipe import Recipe, StepSettings
from hypnic.engine.training.stages.stage import MEAN_ROWS, Stage

# A rough AIS, to compare epochs by. Cheaper proxies mislead: pseudo-likelihood chose an epoch 36 nats worse on MNIST.
ROUGH_AIS_CHAINS = 50
ROUGH_AIS_STEPS = 1000


class DbnStage(Stage):
    """A stage that trains the top RBM by contrastive divergence."""

    network: DBN
    top: ContrastiveDivergence

    def state(self) -> dict[str, Tensor]:
        return prefixed("top.", self.top.state())

    def measure(self, row_sets: Sequence[RowSet], *, with_loss: bool) -> list[Fit]:
        log_partition = None
        if with_loss and not self.labelled:  # with labels, the loss is their error
            log_partition = self._rough_log_partition(row_sets[0])
        return [measure(self.kernels, self.network, rows, log_partition) for rows in row_sets]

    def clusters(self, rows: RowSet) -> Clusters:
        return find_clusters(self.kernels, self.network, rows)

    def _rough_log_partition(self, rows: RowSet) -> float:
        base_rates = self._visible_means(rows)
        annealing = Annealing(self.kernels.exact, self.network.rbm, base_rates, ROUGH_AIS_CHAINS, ROUGH_AIS_STEPS, 0)
        for index in range(annealing.steps):
            annealing.step(index)
        return float(annealing.estimate().value)

    def _visible_means(self, rows: RowSet) -> Tensor:
        """Return the mean of each of the top RBM's visible units over some of the rows."""
        if self.labelled and rows.partly_labelled:  # the features' means come from all the rows
            features = self._means_in(self.network.without_label(), rows)
            return torch.cat([features, self._means_in(self.network, rows.labelled())[len(features) :]])
        return self._means_in(self.network, rows)

    def _means_in(self, network: DBN, rows: RowSet) -> Tensor:
        rows = rows.at_most(MEAN_ROWS)
        sums = []
        for chunk in rows.chunks(network.width):
            features = network.recognise(self.kernels.exact, chunk.units)[-1]
            sums.append(network.rbm.visible_states(features, chunk.labels).sum(0))
        return smoothed_mean(reduce(torch.add, sums), len(rows))

    def _top_rule(self, visible_means: Tensor, recipe: Recipe) -> ContrastiveDivergence:
        rbm = self.network.rbm
        centres = None
        if recipe.centering:
            logits = visible_means @ rbm.weight + rbm.hidden_bias
            centres = Centres(visible_means, rbm.hidden.means(logits[None])[0])
        chains = recipe.batch_size if recipe.persistent else 0
        basis = None
        if recipe.ordered and not self.network.directed:
            basis = Basis.smooth(rbm.visible.size, recipe.ordered, self.network.device)
        return ContrastiveDivergence(self.kernels, rbm, recipe.optimiser, chains=chains, centres=centres, basis=basis)

    def _top_cost(self, gibbs_steps: int) -> int:
        return self.network.weight_counts[-1] * (2 * gibbs_steps + 3)


class Greedy(DbnStage):
    """Trains the top RBM on the means that the fixed layers below give it."""

    def __init__(self, network: DBN, kernels: Kernels, *, fresh: bool) -> None:
        """A fresh RBM first gets the visible biases that fit the data's means."""
        super().__init__(f"layer-{len(network.layers)}", network, kernels)
        self._fresh = fresh
        self._clustered: tuple[RowSet, Clusters] | None = None

    def begin(self, rows: RowSet, recipe: Recipe) -> None:
        rbm = self.network.rbm
        visible_means = self._visible_means(rows)
        if self._fresh:
            rbm.visible_bias.copy_(rbm.visible.logits_for(visible_means[None])[0])
        self.top = self._top_rule(visible_means, recipe)

    def step(self, batch: Batch, settings: StepSettings, noise: Noise) -> None:
        features = self.network.recognise(self.kernels, batch.units)[-1]
        self.top.step(features, batch.labels, settings, noise)

    def clusters(self, rows: RowSet) -> Clusters:
        # The features stay as they are throughout the stage, so its checkpoints share one clustering.
        if self._clustered is None or self._clustered[0] is not rows:
            self._clustered = rows, super().clusters(rows)
        return self._clustered[1]

    def cost(self, gibbs_steps: int) -> int:
        return sum(self.network.weight_counts[:-1]) + self._top_cost(gibbs_steps)


class UpDown(DbnStage):
    """Wake-sleep under a top RBM (Hinton, Osindero and Teh 2006). The network must be untied."""

    def begin(self, rows: RowSet, recipe: Recipe) -> None:
        self.top = self._top_rule(self._visible_means(rows), recipe)
        self.generative = [DeltaRule(self.kernels, layer.down, recipe.optimiser) for layer in self.network.directed]
        self.recognition = [DeltaRule(self.kernels, layer.up, recipe.optimiser) for layer in self.network.directed]

    def step(self, batch: Batch, settings: StepSettings, noise: Noise) -> None:
        network = self.network
        wake = network.recognise(self.kernels, batch.units, noise)
        fantasy = self.top.step(wake[-1], batch.labels, settings, noise)
        features = fantasy[:, : network.rbm.features.size]
        # Pixels stay probabilities, as in the paper. The means of other units look like no row of data.
        sleep = network.generate(self.kernels, features, noise, draw_rows=not network.visible.are_binary)
        # Each rule reads only its own weights, so every prediction is made before the update that would change it.
        for depth in range(len(network.directed)):
            self.generative[depth].step(wake[depth + 1], wake[depth], settings.rates, noise)
            self.recognition[depth].step(sleep[depth], sleep[depth + 1], settings.rates, noise)

    def state(self) -> dict[str, Tensor]:
        state = super().state()
        state |= stack_state("generative", self.generative)
        state |= stack_state("recognition", self.recognition)
        return state

    def cost(self, gibbs_steps: int) -> int:
        return 6 * sum(self.network.weight_counts[:-1]) + self._top_cost(gibbs_steps)


def pretraining(network: DBN, kernels: Kernels, trained: int = 0) -> list[Stage]:
    """Return a stage for each layer above the `trained` ones. If there is none, the top RBM trains on."""
    if trained == len(network.layers):
        return [Greedy(network, kernels, fresh=False)]
    depths = range(trained + 1, len(network.layers) + 1)
    return [Greedy(DBN(network.layers[:depth]), kernels, fresh=True) for depth in depths]


def up_down(network: DBN, kernels: Kernels) -> list[Stage]:
    return [UpDown("up-down", network.untied(), kernels)]
