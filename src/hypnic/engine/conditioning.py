"""A row's free cells, given its known ones: for training and answering with gaps, imputing, and clamped samples."""

from dataclasses import replace

import torch
from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.layer import Layer
from hypnic.engine.network import Network, layer_terms
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch
from hypnic.engine.task import Work
from hypnic.engine.units import Firing

SWEEPS = 3  # from a first guess, where the result is only a step on the way
DEEP_TRIPS = 3  # under directed layers a round trip is not exact: a few settle a guess, and many wash it out


def draw_missing(kernels: Kernels, layer: Layer, batch: Batch, noise: Noise) -> Tensor:
    """The rows, with their gaps drawn through the first layer alone: the only one that is trained in every stage."""
    layer = layer.without_label() if batch.labels is None else layer
    visible = layer.with_labels(batch.rows, batch.labels)
    rows = visible[:, : layer.features]
    for _ in range(SWEEPS):
        drawn = kernels.fire(kernels.fire(visible, layer.up, noise).states, layer.down, noise).states
        rows.copy_(_keeping_known(batch, drawn[:, : layer.features]))
    return rows


def settle_missing(kernels: Kernels, network: Network, batch: Batch) -> Tensor:
    """The rows, with their reconstructions in their gaps. Nothing is drawn."""
    rows = batch.rows
    for _ in range(0 if batch.known is None else SWEEPS):
        rows = _keeping_known(batch, network.reconstruct(kernels, rows))
    return rows


class Chains:
    """Markov chains over all that is not known, the label too. Their limit is the exact conditional distribution."""

    def __init__(self, kernels: Kernels, network: Network, batch: Batch, noise: Noise) -> None:
        self._kernels, self._network, self._batch, self._noise = kernels, network, batch, noise
        self.visible = Firing(batch.rows.clone(), batch.rows.clone())
        self._total, self._counted = torch.zeros_like(batch.rows), 0
        self._labels = network.labels(kernels, batch.rows) if network.classes else batch.rows[:, :0]
        self._code = batch.rows.new_zeros(len(batch.rows), len(network.layers[0].hidden_bias))  # the first hidden layer
        self._code_score = batch.rows.new_full((len(batch.rows),), -torch.inf)  # so that the first proposal is taken

    @property
    def means(self) -> Tensor:
        """Of each unit, over the second half of the run."""
        return _keeping_known(self._batch, self._total / self._counted)

    def run(self, steps: int) -> Work[None]:
        """The second half counts toward the means."""
        deep, half = bool(self._network.directed), steps // 2
        exact, trips = (self._metropolis, min(half, DEEP_TRIPS)) if deep else (self._round_trip, half)
        self._counted += steps - half

        def counted() -> None:
            exact()
            self._total.add_(self.visible.probabilities)

        for step, count in (self._round_trip, trips), (exact, half - trips), (counted, steps - half):
            repeat = self._kernels.repeatable(step)
            for _ in range(count):
                repeat()
                yield

    def _round_trip(self) -> None:
        kernels, noise, (*lower, top), states = self._kernels, self._noise, self._network.layers, self.visible.states
        for layer in lower:
            states = kernels.fire(states, layer.up, noise).states
        firing = kernels.fire(kernels.fire(torch.cat([states, self._labels], 1), top.up, noise).states, top.down, noise)
        self._labels.copy_(firing.states[:, top.features :])
        firing = Firing(*(each[:, : top.features] for each in firing))
        for layer in reversed(lower):
            firing = kernels.fire(firing.states, layer.down, noise)
        self._end_step(firing)

    def _metropolis(self) -> None:
        """Propose a whole code from the recognition weights, and take it by its importance weight against the old."""
        kernels, noise, rows, (first, *upper) = self._kernels, self._noise, self.visible.states, self._network.layers
        code, above = kernels.fire(rows, first.up, noise).states, replace(self._network, layers=tuple(upper))
        score = above.code_score(kernels, above.recognise(kernels, code, noise))
        gain = score - self._code_score
        gain += layer_terms(kernels, first, rows, code) - layer_terms(kernels, first, rows, self._code)
        taken = kernels.uniform(noise.draw(), gain[:, None]) < gain[:, None].exp()
        self._code.copy_(code.where(taken, self._code))
        self._code_score.copy_(score.where(taken[:, 0], self._code_score))
        self._end_step(kernels.fire(self._code, first.down, noise))

    def _end_step(self, firing: Firing) -> None:
        for kept, new in zip(self.visible, firing, strict=True):
            kept.copy_(_keeping_known(self._batch, new))
        self._noise.advance()


def _keeping_known(batch: Batch, others: Tensor) -> Tensor:
    return batch.rows if batch.known is None else batch.rows.where(batch.known, others)
