"""Drawing rows from a network."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hypnic.engine.chains.clusters import Clusters
from hypnic.engine.chains.gibbs import Gibbs
from hypnic.engine.chains.transition import Chains
from hypnic.engine.families.network import Network
from hypnic.engine.inference.buffers import BufferPool
from hypnic.engine.kernels.plain import Kernels, Step
from hypnic.engine.noise import Noise, row_counters
from hypnic.engine.stepping import Interruptible
from hypnic.engine.units.block import Activations
from hypnic.engine.units.connection import Connection, no_inputs

Starts = NDArray[np.int64]  # [rows, 2]: each one's counter for its noise, and the cluster that it starts from

STEPS_FROM_CLUSTERS = 20
STEPS_FROM_BIASES = 100


class _Buffers(NamedTuple):
    """The inputs, recorded steps and outputs for one batch of samples."""

    counters: Tensor
    clusters: Tensor
    begin: Step
    sweep: Step
    end: Step
    rows: Activations


class Sampler:
    """Draws the top hidden layer from a cluster, runs the top RBM's chain if there is one, and comes down."""

    def __init__(self, kernels: Kernels, network: Network, clusters: Clusters | None) -> None:
        self._network = network
        self._pool = BufferPool[_Buffers](kernels, network)
        # Then what a row comes out as depends on its start alone, not on its batch: see `_summing_exactly`.
        self.rows_are_independent = network.is_bounded

        rbm = network.rbm
        top = network.top_connection
        self._downs = [_summing_exactly(kernels, layer.without_label().down) for layer in reversed(network.layers)]
        self._up = _summing_exactly(kernels, rbm.up) if rbm else None
        if rbm:
            self.usual_steps = STEPS_FROM_CLUSTERS if clusters else STEPS_FROM_BIASES
            clusters = clusters or Clusters.from_biases(kernels, rbm)
            inputs = clusters.visible(rbm)
        else:
            self.usual_steps = 0
            inputs = no_inputs(1, top.bias)
        # [clusters, top hidden units]
        self._start_logits = kernels.exact.logits(inputs, top.weight, top.bias)
        self._start_means = kernels.exact.activate(inputs, top).means

        self.clusters = clusters or Clusters.by_class(self._start_means, top.bias.new_ones(1))
        self.cluster_labels = self.clusters.labels.argmax(1).cpu().numpy()
        self._shares = self.clusters.shares.double().cpu().numpy() + 1e-12  # a class with no rows can be asked for too

    def starts(self, count: int, label: int | None, seed: int, offset: int = 0) -> Starts:
        """Choose a start for each sample. With no label, the classes come by their shares of the training rows.

        `offset` is how many of the seed's samples come before these.
        """
        shares = self._shares if label is None else self._shares * (self.cluster_labels == label)
        edges = shares.cumsum()
        random = np.random.Generator(np.random.PCG64(seed).advance(offset))
        clusters = edges.searchsorted(random.random(count) * edges[-1], "right")
        return np.stack([row_counters(seed, count) + (offset << 32), clusters], 1)

    def draw(self, starts: Starts, steps: int, as_means: int) -> Interruptible[Tensor]:
        """Return samples [rows, units], of which the first `as_means` units are means, not states."""
        samples = self._start_means.new_empty(len(starts), self._network.visible.size)
        sweeps = steps - 1 if self._up else 0  # the way down is the last step
        for batch, buffers in self._pool.batches(len(starts), self._new_buffers):
            count = batch.stop - batch.start
            padded = np.zeros((2, len(buffers.counters)), np.int64)
            padded[:, :count] = starts[batch].T
            buffers.counters.copy_(torch.from_numpy(padded[0]))
            buffers.clusters.copy_(torch.from_numpy(padded[1]))
            buffers.begin()
            for _ in range(sweeps):
                buffers.sweep()
                yield
            buffers.end()
            samples[batch] = buffers.rows.means_then_states(as_means)[:count]
            yield
        return samples

    def _new_buffers(self, kernels: Kernels, size: int) -> _Buffers:
        # The steps must not hold `self`, or a model that has left the cache would wait for the cycle collector.
        top = self._network.layers[-1]
        start_logits = self._start_logits
        start_means = self._start_means
        label_groups = self.clusters.labels[:, : top.classes]
        downs = self._downs
        gibbs = Gibbs(kernels, self._up, downs[0], "hidden") if self._up else None

        noise = Noise(0, self._network.device, size)
        clusters = torch.zeros_like(noise.counter)
        visible = start_means.new_empty(size, top.visible.size)
        hidden = start_means.new_empty(size, top.hidden.size)
        means = start_means.new_empty(size, self._network.visible.size)
        rows = Activations(means, torch.empty_like(means))

        def begin() -> None:
            uniform = kernels.uniform(noise.draw(), hidden)
            logits = start_logits.index_select(0, clusters)
            hidden.copy_(top.hidden.draw(logits, start_means.index_select(0, clusters), uniform))
            visible[:, top.features.size :] = label_groups.index_select(0, clusters)  # which no sweep draws
            noise.advance()

        def sweep() -> None:
            assert gibbs
            gibbs.step(Chains.of_states(visible, hidden), noise)
            noise.advance()

        def end() -> None:
            states = hidden
            for connection in downs[:-1]:
                states = kernels.activate(states, connection, noise).states
            kernels.activate(states, downs[-1], noise, rows)
            noise.advance()

        return _Buffers(
            noise.counter, clusters, kernels.repeatable(begin), kernels.repeatable(sweep), kernels.repeatable(end), rows
        )


def _summing_exactly(kernels: Kernels, connection: Connection) -> Connection:
    """Round a connection by under a ten-millionth of its largest logit, so that float32 sums binary inputs exactly.

    Otherwise a logit would round differently in a batch of another shape, and now and then flip a unit.
    """
    weight, bias, _, _ = connection
    largest = (weight.abs().sum(0) + bias.abs()).max().clamp(min=1)
    grid = 2.0 ** (int(torch.frexp(largest).exponent) - 23)
    weight = (weight / grid).round_().mul_(grid)
    bias = (bias / grid).round_().mul_(grid)
    return connection._replace(weight=kernels.for_reuse(weight), bias=bias)
