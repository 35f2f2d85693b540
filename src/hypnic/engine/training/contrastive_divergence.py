"""The RBM's learning rule: CD-k or, with persistent chains, PCD-k, either of them centred or not."""

from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.basis import Basis
from hypnic.engine.chains.gibbs import Gibbs
from hypnic.engine.chains.transition import Chains
from hypnic.engine.families.layer import HIDDEN, Layer
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.kernels.statistics import Centres, Statistics
from hypnic.engine.noise import Noise
from hypnic.engine.optimisers import InBasis, Momentum, Optimiser
from hypnic.engine.stepping import prefixed
from hypnic.engine.training.centring import Centring
from hypnic.engine.training.parameters import Parameters
from hypnic.engine.training.recipe import StepSettings
from hypnic.engine.units.block import Activations
from hypnic.engine.units.softmax import one_hot


class _Phases(NamedTuple):
    """The positive phase's rows above the negative phase's, so that both go through one product."""

    visible: Tensor  # states [rows + chains, visible]
    hidden: Tensor  # means [rows + chains, hidden]
    row_weights: Tensor  # 1 / rows, then −1 / chains: each phase is a mean over its own rows
    chains: Chains  # the negative phase's part of the first two, and its hidden states


class ContrastiveDivergence:
    def __init__(
        self,
        kernels: Kernels,
        rbm: Layer,
        optimiser: type[Optimiser] = Momentum,
        *,
        chains: int = 0,
        centres: Centres | None = None,
        basis: Basis | None = None,
    ) -> None:
        """`chains` is the number of persistent chains. With none, they start from the data at every step."""
        self._kernels = kernels
        self.rbm = rbm
        self.centres = centres
        visible_centre, hidden_centre = centres or (None, None)
        self._up_centring = Centring(kernels, rbm.up, visible_centre, optimiser)
        self._down_centring = Centring(kernels, rbm.down, hidden_centre, optimiser)
        self.parameters = Parameters(rbm.tensors(), optimiser)
        if basis:
            self.parameters["weight"] = InBasis(rbm.weight, basis, optimiser)
        # Keeping the chains' hidden side, not the visible one, saves a product at each step.
        self.persistent_states = rbm.weight.new_zeros(chains, rbm.hidden.size) if chains else None
        self._phases: dict[int, _Phases] = {}  # by batch size, since the last batch is short

    def step(self, features: Tensor, labels: Tensor | None, settings: StepSettings, noise: Noise) -> Tensor:
        """Learn from one batch [rows, features]. Return the visible states at which the chains ended."""
        phases = self._phases_for(len(features))
        self._positive_phase(phases, features, labels, noise)
        self._negative_phase(phases.chains, settings.gibbs_steps, noise)
        self._update(phases, len(features), settings.rates, noise)
        return phases.chains.visible.states

    def state(self) -> dict[str, Tensor]:
        state = self.parameters.state()
        if self.persistent_states is not None:
            state["chains"] = self.persistent_states
        if self.centres:
            state["visible_centre"] = self.centres.inputs
            state["hidden_centre"] = self.centres.outputs
        return state

    def _positive_phase(self, phases: _Phases, features: Tensor, labels: Tensor | None, noise: Noise) -> None:
        rbm = self.rbm
        visible = phases.visible[: len(features)]
        visible[:, : rbm.features.size].copy_(features)
        if rbm.classes:
            one_hot(labels, visible[:, rbm.features.size :])
        hidden = Activations(phases.hidden[: len(features)], phases.chains.hidden.states)
        starts_chains = self.persistent_states is None
        self._kernels.activate(visible, rbm.up, noise if starts_chains else None, hidden)

    def _negative_phase(self, chains: Chains, steps: int, noise: Noise) -> None:
        if steps < 1:
            raise ValueError("A Gibbs chain needs at least one step.")
        down = self.rbm.down
        if steps > 1:
            down = down._replace(weight=self._kernels.for_reuse(down.weight))
        sweep = Gibbs(self._kernels, self.rbm.up, down, "hidden")
        for _ in range(steps):
            sweep.step(chains, noise)

    def _update(self, phases: _Phases, rows: int, rates: Tensor, noise: Noise) -> None:
        kernels = self._kernels
        visible, hidden, row_weights, _ = phases
        unit_gradients = self._unit_gradients(visible, noise)

        with (
            self._down_centring.weight_update(hidden, row_weights, rows) as visible_row_weights,
            self._up_centring.weight_update(visible, row_weights, rows) as hidden_row_weights,
        ):
            statistics = Statistics(visible, hidden, row_weights, self.centres)
            kernels.update_weight(self.parameters["weight"], statistics, rates, noise)

        visible_centre, hidden_centre = self.centres or (None, None)
        kernels.update_bias(self.parameters["visible_bias"], visible, visible_row_weights, visible_centre, rates)
        kernels.update_bias(self.parameters["hidden_bias"], hidden, hidden_row_weights, hidden_centre, rates)
        self.parameters.update_vectors(kernels, unit_gradients, row_weights, rates)
        self.rbm.features.constrain()
        self.rbm.hidden.constrain()

    def _unit_gradients(self, visible: Tensor, noise: Noise) -> dict[str, Tensor]:
        """Return each row's gradients for the units' own parameters."""
        rbm = self.rbm
        gradients = rbm.features.gradients(visible)
        if rbm.hidden.parameters():  # these need states, and the phases hold only means
            hidden = self._kernels.activate(visible, rbm.up, noise).states
            gradients |= prefixed(HIDDEN, rbm.hidden.gradients(hidden))
        return gradients

    def _phases_for(self, rows: int) -> _Phases:
        if rows not in self._phases:
            self._phases[rows] = self._new_phases(rows)
        return self._phases[rows]

    def _new_phases(self, rows: int) -> _Phases:
        weight = self.rbm.weight
        hidden_states = self.persistent_states
        if hidden_states is None:
            hidden_states = weight.new_empty(rows, weight.shape[1])
        count = len(hidden_states)
        visible = weight.new_empty(rows + count, weight.shape[0])
        hidden = weight.new_empty(rows + count, weight.shape[1])
        row_weights = torch.cat([weight.new_full((rows,), 1 / rows), weight.new_full((count,), -1 / count)])
        chains = Chains(Activations.only_states(visible[rows:]), Activations(hidden[rows:], hidden_states))
        return _Phases(visible, hidden, row_weights, chains)
