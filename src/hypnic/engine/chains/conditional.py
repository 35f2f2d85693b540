"""Chains over the cells of some rows that are not known, for imputing and for clamped samples."""

from functools import partial

import torch
from torch import Tensor

from hypnic.engine.chains.directed import Metropolis, RoundTrip
from hypnic.engine.chains.transition import Chains, Clamped, Transition
from hypnic.engine.families.network import Network
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch
from hypnic.engine.stepping import Interruptible
from hypnic.engine.units.block import Activations

DEEP_ROUND_TRIPS = 3  # under directed layers a round trip is not exact: a few settle a guess, and many wash it out


class ConditionalChains:
    """Chains that converge to the exact distribution of the missing cells and the label, given the known cells."""

    def __init__(self, kernels: Kernels, network: Network, batch: Batch, noise: Noise) -> None:
        self._kernels = kernels
        self._batch = batch
        self._noise = noise
        self._is_deep = bool(network.directed)

        rows = batch.units
        self.visible = Activations(rows.clone(), rows.clone())
        hidden = rows.new_zeros(len(rows), network.layers[0].hidden.size)
        self._chains = Chains(self.visible, Activations.only_states(hidden))
        self._sum_of_means = torch.zeros_like(rows)
        self._counted_steps = 0

        known = torch.ones_like(rows, dtype=torch.bool) if batch.known is None else batch.known
        self._round_trip = Clamped(RoundTrip(kernels, network, rows), rows, known)
        self._exact = self._round_trip
        if self._is_deep:
            self._exact = Clamped(Metropolis(kernels, network, len(rows)), rows, known)

    @property
    def means(self) -> Tensor:
        """The mean of each unit over the second half of the run."""
        return self._batch.filled_from(self._sum_of_means / self._counted_steps)

    def run(self, steps: int) -> Interruptible[None]:
        burn_in = steps // 2
        round_trips = min(burn_in, DEEP_ROUND_TRIPS) if self._is_deep else burn_in
        self._counted_steps += steps - burn_in
        yield from self._repeat(self._round_trip, round_trips, counted=False)
        yield from self._repeat(self._exact, burn_in - round_trips, counted=False)
        yield from self._repeat(self._exact, steps - burn_in, counted=True)

    def _repeat(self, transition: Transition, steps: int, *, counted: bool) -> Interruptible[None]:
        step = self._kernels.repeatable(partial(self._step, transition, counted))
        for _ in range(steps):
            step()
            yield

    def _step(self, transition: Transition, counted: bool) -> None:
        transition.step(self._chains, self._noise)
        self._noise.advance()
        if counted:
            self._sum_of_means.add_(self.visible.means)
