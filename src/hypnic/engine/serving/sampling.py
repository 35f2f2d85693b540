"""Drawing rows from a network. What a row comes out as depends on its ticket alone, unless its units are Gaussian."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hypnic.engine.helmholtz import Helmholtz
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise, row_counters
from hypnic.engine.serving.benches import Benches
from hypnic.engine.starts import Starts
from hypnic.engine.task import Work
from hypnic.engine.units import Connection, Firing

Tickets = NDArray[np.int64]  # [rows, 2]: each one's counter for its noise, and the cluster that it starts from

STEPS, STEPS_FROM_BIASES = 20, 100


class _Bench(NamedTuple):
    counters: Tensor
    clusters: Tensor
    begin: Callable[[], None]
    step: Callable[[], None]
    end: Callable[[], None]
    rows: Firing


class Sampler:
    def __init__(self, kernels: Kernels, network: Network, starts: Starts | None) -> None:
        self._network, top = network, network.layers[-1]
        self._downs = [_exactly(kernels, layer.down) for layer in reversed(network.directed)]
        if isinstance(network, Helmholtz):  # it needs no chain: its top layer is drawn as a chain's start would be
            self.usual_steps, self._up, self._chances = 0, None, network.draw_features(kernels.exact, 1, None)
            starts = Starts.by_class(self._chances, self._chances.new_ones(1))
        else:
            self.usual_steps = STEPS if starts else STEPS_FROM_BIASES
            starts = starts or Starts.from_biases(kernels, top)
            self._up, self._chances = _exactly(kernels, top.up), kernels.exact.fire(starts.visible(top), top.up).states
            self._downs.insert(0, _exactly(kernels, top.without_label().down))
        self.starts, self.is_exact = starts, network.layers[0].precision is None  # see `_exactly`
        self._label_groups, self.labels = starts.labels[:, : top.classes], starts.labels.argmax(1).cpu().numpy()
        self._shares = starts.shares.double().cpu().numpy() + 1e-12  # a class with no rows can still be asked for
        self._benches = Benches[_Bench](kernels, network)

    def tickets(self, count: int, label: int | None, seed: int) -> Tickets:
        """With no label, the classes come by their shares of the training rows."""
        edges = (self._shares if label is None else self._shares * (self.labels == label)).cumsum()
        clusters = edges.searchsorted(np.random.default_rng(seed).random(count) * edges[-1], "right")
        return np.stack([row_counters(seed, count), clusters], 1)

    def draw(self, tickets: Tickets, steps: int, undrawn: int) -> Work[Tensor]:
        """[rows, units]. The first `undrawn` units are left as means."""
        results = self._chances.new_empty(len(tickets), self._network.layers[0].features)
        for block, bench in self._benches.blocks(len(tickets), self._bench):
            count, padded = block.stop - block.start, np.zeros((2, len(bench.counters)), np.int64)
            padded[:, :count] = tickets[block].T
            bench.counters.copy_(torch.from_numpy(padded[0]))
            bench.clusters.copy_(torch.from_numpy(padded[1]))
            bench.begin()
            for _ in range(steps - 1 if self._up else 0):
                bench.step()
                yield
            bench.end()
            results[block] = bench.rows.mixed(undrawn)[:count]
            yield
        return results

    def _bench(self, kernels: Kernels, size: int) -> _Bench:
        network, empty, (*inner, last) = self._network, self._chances.new_empty, self._downs
        noise, top, columns = Noise(0, network.device, size), network.layers[-1], network.layers[0].features
        clusters, rows = torch.zeros_like(noise.counter), Firing(empty(size, columns), empty(size, columns))
        hidden, visible = empty(size, len(top.hidden_bias)), empty(size, len(top.visible_bias))
        features = visible[:, : top.features]  # the label group beside them is never drawn
        # Not through `self`, or the tensors of a model that has left the cache would wait for the cycle collector.
        chances, label_groups, up, down = self._chances, self._label_groups, self._up, self._downs[0]

        def begin() -> None:
            torch.lt(kernels.uniform(noise.draw(), hidden), chances.index_select(0, clusters), out=hidden)
            visible[:, top.features :] = label_groups.index_select(0, clusters)
            noise.advance()

        def step() -> None:
            assert up
            kernels.fire(hidden, down, noise, Firing(features, features))
            kernels.fire(visible, up, noise, Firing(hidden, hidden))
            noise.advance()

        def end() -> None:
            states = hidden
            for connection in inner:
                states = kernels.fire(states, connection, noise).states
            kernels.fire(states, last, noise, rows)
            noise.advance()

        repeatable = kernels.repeatable
        return _Bench(noise.counter, clusters, repeatable(begin), repeatable(step), repeatable(end), rows)


def _exactly(kernels: Kernels, connection: Connection) -> Connection:
    """Rounded by under a ten-millionth of the largest total, so that float32 sums binary inputs exactly, in any order.

    Otherwise a total would round differently in a batch of another shape, and now and then flip a unit.
    """
    weight, bias, _, _ = connection
    grid = 2.0 ** (int(torch.frexp((weight.abs().sum(0) + bias.abs()).max().clamp(min=1)).exponent) - 23)
    weight, bias = ((each / grid).round_().mul_(grid) for each in (weight, bias))
    return connection._replace(weight=kernels.for_reuse(weight), bias=bias)
