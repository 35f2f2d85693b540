"""Every call that a trained network serves, on its units. NaN marks a missing cell."""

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
from hypnic.engine.noise import Noise, scramble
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

    def impute(self, units: UnitRows, steps: int, seed: int, offset: int = 0) -> Interruptible[Tensor]:
        """Return each unit's mean given its row's known cells. `offset` is the first row's place in the whole."""
        copies = self.chains_per_row
        filled = torch.tensor(units, device=self._network.device)
        with_gaps = np.flatnonzero(np.isnan(units).any(1))
        size = chunk_size(2 * copies * self._network.width)
        for start in range(0, len(with_gaps), size):
            indices = with_gaps[start : start + size]
            rows = filled[indices]
            chains = self._chains(self._network, rows, copies, None, self._noise(seed, offset + indices, copies))
            yield from chains.run(steps)
            # In float64, since float32's sum would round differently in a batch of another size.
            filled[indices] = chains.means.unflatten(0, (-1, copies)).double().mean(1).float()
        return filled

    def clamp(
        self,
        units: UnitRows,
        label: int | None,
        steps: int,
        seed: int,
        temperature: float,
        as_means: int,
        offset: int = 0,
    ) -> Interruptible[Tensor]:
        """Draw each row's missing cells given its known ones and the label."""
        network = self._network
        if temperature != 1:
            network = network.at_temperature(temperature)
        if label is not None:
            network = network.given_label(label)
        samples = []
        for rows in self._chunks(units, 2 * network.width):
            count = len(rows)
            if count == 1:  # a lone counter would stand for row 0: see `Draw`
                rows = rows.repeat(2, 1)
            chains = self._chains(network, rows, 1, label, self._noise(seed, offset + np.arange(len(rows)), 1))
            yield from chains.run(steps)
            samples.append(chains.visible.means_then_states(as_means)[:count])
            offset += count
        return torch.cat(samples)

    def with_labels(self, samples: Interruptible[Tensor], seed: int, offset: int) -> Interruptible[Tensor]:
        """Draw a label for each sample given its units, and add the label's position as a last column."""
        rows = yield from samples
        edges = (yield from self.classify(rows.cpu().numpy(), has_gaps=False)).cumsum(1).to(rows.device)
        random = np.random.Generator(np.random.PCG64([seed, 2]).advance(offset))
        marks = edges.new_tensor(random.random((len(rows), 1)))
        return torch.cat([rows, (edges[:, :-1] <= marks * edges[:, -1:]).sum(1, keepdim=True)], 1)

    def _noise(self, seed: int, places: NDArray[np.integer], copies: int) -> Noise:
        """Return noise for so many chains of each row, which depends only on the seed and the row's place."""
        counters = scramble(seed, 1 + np.arange(copies)) + (places[:, None] << 32)  # [rows, copies]
        noise = Noise(seed, self._network.device)
        noise.counter = torch.tensor(counters.ravel(), device=self._network.device)
        return noise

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
        return ConditionalChains(self._exact, network, self._mixture.draw_guesses(rows, copies, label, noise), noise)

    def _map(self, units: UnitRows, has_gaps: bool, function: Callable[[Tensor], Tensor]) -> Interruptible[Tensor]:
        """Apply a function to the rows a chunk at a time, with their gaps filled."""
        results = []
        for rows in self._chunks(units, 8 * max(self._network.width, self._labeller.width)):
            if has_gaps:
                self._fill_gaps(rows)
            results.append(function(rows))
            yield
        return torch.cat(results)

    def _fill_gaps(self, rows: Tensor) -> None:
        """Fill the gaps in place. Whole rows are left out, since in a long file they may be nearly all."""
        has_gaps = rows.sum(1).isnan()
        if has_gaps.any():
            rows[has_gaps] = settle_missing(self._exact, self._network, self._mixture.guess_means(rows[has_gaps]))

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
