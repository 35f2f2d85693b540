"""Every call that a trained network serves, on its units. NaN marks a missing cell."""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hypnic.engine.backend import Precision, serving_kernels
from hypnic.engine.classifier import Classifier
from hypnic.engine.conditioning import Chains, settle_missing
from hypnic.engine.dbn import DBN
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise
from hypnic.engine.rows import chunk_size
from hypnic.engine.serving.benches import Benches
from hypnic.engine.serving.guessing import Guesser
from hypnic.engine.serving.sampling import Sampler, Tickets
from hypnic.engine.starts import Starts
from hypnic.engine.task import Work

Units = NDArray[np.float32]
Question = Literal["reconstruct", "encode", "classify", "free_energy"]

CHAIN_STEPS = 20  # where some cells are known
FEWEST_CHAINS, MOST_CHAINS, CHAINED_WEIGHTS = 4, 32, 2**20  # for each row that is imputed: a small net affords more


class Answerer:
    def __init__(
        self, network: Network, starts: Starts | None, classifier: Classifier | None, precision: Precision
    ) -> None:
        self._network, self._starts, self._classifier, self._precision = network, starts, classifier, precision
        self._kernels = serving_kernels(network, precision)
        self.rounds = self._kernels.exact is not self._kernels  # and then no row's reconstruction depends on another
        self._benches = Benches[tuple[Tensor, Callable[[], None]]](self._kernels.finer, network)
        weights = sum(layer.weight.numel() for layer in network.layers)
        self.chains = min(max(CHAINED_WEIGHTS // weights, FEWEST_CHAINS), MOST_CHAINS)
        self._tempered: dict[float, Sampler] = {}

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler(self._kernels, self._network, self._starts)

    def answer(self, question: Question, gaps: bool, units: Units) -> Work[Tensor]:
        if question == "reconstruct" and not gaps:
            return (yield from self._reconstruct(torch.from_numpy(units)))
        kernels, network, labeller, results = self._kernels.exact, self._network, self._classifier or self._network, []
        for chunk in self._chunks(units, 8 * max(network.width, labeller.width)):
            rows = settle_missing(kernels, network, self._guesser.average(chunk)) if gaps else chunk
            if question == "classify":
                results.append(labeller.labels(kernels, rows))
            elif question == "reconstruct":
                results.append(network.reconstruct(kernels, rows))
            else:
                posterior = network.posterior(kernels, rows)
                results.append(posterior.hidden() if question == "encode" else posterior.free_energy())
            yield
        return torch.cat(results)

    def sample(self, steps: int, temperature: float, undrawn: int, tickets: Tickets) -> Work[Tensor]:
        sampler = self.sampler if temperature == 1 else self._tempered.get(temperature)
        if sampler is None:
            network = self._network.at_temperature(temperature)
            sampler = Sampler(serving_kernels(network, self._precision), network, self.sampler.starts)
            self._tempered = {temperature: sampler}  # only the latest: it holds copies of the weights
        return (yield from sampler.draw(tickets, steps, undrawn))

    def impute(self, steps: int, seed: int, units: Units) -> Work[Tensor]:
        """Each unit's mean given the known cells, over some chains."""
        noise, gapped = Noise(seed, self._network.device), np.isnan(units).any(1)
        results, means = torch.tensor(units, device=self._network.device), []
        for rows in self._chunks(units[gapped], 2 * self.chains * self._network.width):
            chains = self._chains(self._network, rows, self.chains, None, noise)
            yield from chains.run(steps)
            means.append(chains.means.unflatten(0, (-1, self.chains)).mean(1))
        results[torch.from_numpy(gapped)] = torch.cat([results[:0], *means])
        return results

    def clamp(
        self, label: int | None, steps: int, seed: int, temperature: float, undrawn: int, units: Units
    ) -> Work[Tensor]:
        noise, results = Noise(seed, self._network.device), []
        network = self._network if temperature == 1 else self._network.at_temperature(temperature)
        if label is not None and isinstance(network, DBN):
            network = network.given_label(label)
        for rows in self._chunks(units, 2 * network.width):
            chains = self._chains(network, rows, 1, label, noise)
            yield from chains.run(steps)
            results.append(chains.visible.mixed(undrawn))
        return torch.cat(results)

    def _chains(self, network: Network, rows: Tensor, copies: int, label: int | None, noise: Noise) -> Chains:
        kernels = copy.copy(self._kernels.exact)  # to record by itself
        return Chains(kernels, network, self._guesser.draw(rows, copies, label, noise), noise)

    def _reconstruct(self, rows: Tensor) -> Work[Tensor]:
        results = torch.empty_like(rows)
        for block, (units, reconstruct) in self._benches.blocks(len(rows), self._reconstruction_bench):
            count = block.stop - block.start
            units[:count], units[count:] = rows[block], 0
            reconstruct()
            results[block] = units[:count]
            yield
        return results

    def _reconstruction_bench(self, kernels: Kernels, size: int) -> tuple[Tensor, Callable[[], None]]:
        network = self._network
        units = network.layers[0].weight.new_zeros(size, network.layers[0].features)

        def reconstruct() -> None:
            units.copy_(network.reconstruct(kernels, units))

        return units, kernels.repeatable(reconstruct)

    def _chunks(self, units: Units, width: int) -> Iterator[Tensor]:
        for start in range(0, len(units), size := chunk_size(width)):
            yield torch.tensor(units[start : start + size], device=self._network.device)

    @cached_property
    def _guesser(self) -> Guesser:
        return Guesser(self._kernels.exact, self._network, self.sampler.starts)
