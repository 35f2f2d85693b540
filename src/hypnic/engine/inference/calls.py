"""Every call that a trained network serves, on its units. NaN marks a missing cell."""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hypnic.engine.chains.clusters import Clusters
from hypnic.engine.chains.conditional import ConditionalChains
from hypnic.engine.chains.gaps import settle_missing
from hypnic.engine.chains.mixture import ClusterMixture
from hypnic.engine.families.classifier import Classifier
from hypnic.engine.families.network import Network
from hypnic.engine.inference.buffers import BufferPool
from hypnic.engine.inference.sampling import Sampler, Starts
from hypnic.engine.kernels.plain import Kernels, Step
from hypnic.engine.noise import Noise
from hypnic.engine.rows import chunk_size
from hypnic.engine.stepping import Interruptible

UnitRows = NDArray[np.float32]  # [rows, units]

CONDITIONAL_STEPS = 20  # of a chain in which some cells are known
# For each row that is imputed. Between these limits, a small network affords more chains.
FEWEST_CHAINS = 4
MOST_CHAINS = 32
CHAINED_WEIGHTS = 2**20


class Inference:
    def __init__(
        self,
        network: Network,
        clusters: Clusters | None,
        classifier: Classifier | None,
        kernels_for: Callable[[Network], Kernels],
    ) -> None:
        self._network = network
        self._clusters = clusters
        self._labeller = classifier or network
        self._kernels_for = kernels_for
        self._kernels = kernels_for(network)
        self._exact = self._kernels.exact
        self._reconstructions = BufferPool[tuple[Tensor, Step]](self._kernels.finer, network)
        self._tempered_samplers: dict[float, Sampler] = {}
        # Integers sum exactly, so no row's reconstruction then depends on the rows beside it.
        self.reconstructs_in_integers = self._exact is not self._kernels
        self.chains_per_row = min(max(CHAINED_WEIGHTS // sum(network.weight_counts), FEWEST_CHAINS), MOST_CHAINS)

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler(self._kernels, self._network, self._clusters)

    # Calls that draw nothing. `has_gaps` says whether any cell is missing.

    def encode(self, units: UnitRows, has_gaps: bool) -> Interruptible[Tensor]:
        return self._map(units, has_gaps, lambda rows: self._network.posterior(self._exact, rows).hidden())

    def free_energy(self, units: UnitRows, has_gaps: bool) -> Interruptible[Tensor]:
        return self._map(units, has_gaps, lambda rows: self._network.posterior(self._exact, rows).free_energy())

    def classify(self, units: UnitRows, has_gaps: bool) -> Interruptible[Tensor]:
        return self._map(units, has_gaps, lambda rows: self._labeller.labels(self._exact, rows))

    def reconstruct(self, units: UnitRows, has_gaps: bool) -> Interruptible[Tensor]:
        if has_gaps:
            return self._map(units, has_gaps, lambda rows: self._network.reconstruct(self._exact, rows))
        return self._reconstruct_whole_rows(torch.from_numpy(units))

    # Calls that run chains

    def sample(self, starts: Starts, steps: int, temperature: float, as_means: int) -> Interruptible[Tensor]:
        """Draw a row from each start. The first `as_means` units are left as means."""
        return (yield from self._sampler_at(temperature).draw(starts, steps, as_means))

    def impute(self, units: UnitRows, steps: int, seed: int) -> Interruptible[Tensor]:
        """Return each unit's mean given its row's known cells."""
        noise = Noise(seed, self._network.device)
        has_gaps = np.isnan(units).any(1)
        filled = torch.tensor(units, device=self._network.device)
        means = [filled[:0]]
        for rows in self._chunks(units[has_gaps], 2 * self.chains_per_row * self._network.width):
            chains = self._chains(self._network, rows, self.chains_per_row, None, noise)
            yield from chains.run(steps)
            means.append(chains.means.unflatten(0, (-1, self.chains_per_row)).mean(1))
        filled[torch.from_numpy(has_gaps)] = torch.cat(means)
        return filled

    def clamp(
        self, units: UnitRows, label: int | None, steps: int, seed: int, temperature: float, as_means: int
    ) -> Interruptible[Tensor]:
        """Draw each row's missing cells given its known ones and the label."""
        noise = Noise(seed, self._network.device)
        network = self._network
        if temperature != 1:
            network = network.at_temperature(temperature)
        if label is not None:
            network = network.given_label(label)
        samples = []
        for rows in self._chunks(units, 2 * network.width):
            chains = self._chains(network, rows, 1, label, noise)
            yield from chains.run(steps)
            samples.append(chains.visible.means_then_states(as_means))
        return torch.cat(samples)

    @cached_property
    def _mixture(self) -> ClusterMixture:
        return ClusterMixture(self._exact, self._network, self.sampler.clusters)

    def _sampler_at(self, temperature: float) -> Sampler:
        if temperature == 1:
            return self.sampler
        sampler = self._tempered_samplers.get(temperature)
        if sampler is None:
            network = self._network.at_temperature(temperature)
            clusters = self.sampler.clusters if network.rbm else None
            sampler = Sampler(self._kernels_for(network), network, clusters)
            self._tempered_samplers = {temperature: sampler}  # only the latest: it holds copies of the weights
        return sampler

    def _chains(
        self, network: Network, rows: Tensor, copies: int, label: int | None, noise: Noise
    ) -> ConditionalChains:
        kernels = copy.copy(self._exact)  # to record by itself
        return ConditionalChains(kernels, network, self._mixture.draw_guesses(rows, copies, label, noise), noise)

    def _map(self, units: UnitRows, has_gaps: bool, function: Callable[[Tensor], Tensor]) -> Interruptible[Tensor]:
        """Apply a function to the rows a chunk at a time, with their gaps filled."""
        results = []
        for rows in self._chunks(units, 8 * max(self._network.width, self._labeller.width)):
            if has_gaps:
                rows = settle_missing(self._exact, self._network, self._mixture.guess_means(rows))
            results.append(function(rows))
            yield
        return torch.cat(results)

    def _chunks(self, units: UnitRows, width: int) -> Iterator[Tensor]:
        size = chunk_size(width)
        for start in range(0, len(units), size):
            yield torch.tensor(units[start : start + size], device=self._network.device)

    def _reconstruct_whole_rows(self, rows: Tensor) -> Interruptible[Tensor]:
        results = torch.empty_like(rows)
        for batch, (buffer, reconstruct) in self._reconstructions.batches(len(rows), self._reconstruction_buffers):
            count = batch.stop - batch.start
            buffer[:count] = rows[batch]
            buffer[count:] = 0
            reconstruct()
            results[batch] = buffer[:count]
            yield
        return results

    def _reconstruction_buffers(self, kernels: Kernels, size: int) -> tuple[Tensor, Step]:
        """Return a buffer of rows, and a recorded step that replaces them with their reconstructions."""
        network = self._network
        buffer = torch.zeros(size, network.visible.size, device=network.device)

        def reconstruct() -> None:
            buffer.copy_(network.reconstruct(kernels, buffer))

        return buffer, kernels.repeatable(reconstruct)
