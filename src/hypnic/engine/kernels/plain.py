"""The operations that every algorithm is made of, in plain torch for any device and dtype.

These are the specification. A tuned back end overrides some of them, and is tested against these.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import softplus

from hypnic.engine.kernels.statistics import CENTRE_RATE, Statistics
from hypnic.engine.noise import Draw, Noise
from hypnic.engine.optimisers import WEIGHT_DECAY, Optimiser
from hypnic.engine.rows import RowSet
from hypnic.engine.units.block import Activations, Block
from hypnic.engine.units.connection import Connection

Step = Callable[[], None]


class Kernels:
    name = "plain"

    # Activating units

    def activate(
        self, inputs: Tensor, connection: Connection, noise: Noise | None = None, into: Activations | None = None
    ) -> Activations:
        """Return the means of a connection's units and, given noise, a sample of their states."""
        if into is None:
            means = inputs.new_empty(len(inputs), len(connection.bias))
            into = Activations(means, torch.empty_like(means) if noise else means)
        draw = noise.draw() if noise else None
        self.activate_bernoulli(inputs, connection, into, draw)
        for span, block in connection.units.other_spans:
            self.activate_block(block, span, into, draw)
        return into

    def activate_bernoulli(self, inputs: Tensor, connection: Connection, into: Activations, draw: Draw | None) -> None:
        """Make the product, and activate the leading Bernoulli units. The other units get their logits as means."""
        count = connection.units.leading_bernoulli
        into.means.copy_(self.logits(inputs, connection.weight, connection.bias))
        means = into.means[:, :count].sigmoid_()
        if draw is not None:
            into.states[:, :count] = self.uniform(draw, means) < means

    def activate_block(self, block: Block, span: slice, into: Activations, draw: Draw | None) -> None:
        """Activate the block in these columns, whose means hold its logits. Back ends choose a kernel by its kind."""
        uniform = None
        if draw is not None:
            uniform = self.uniform(draw, into.states[:, : span.stop])[:, span]
        block.activate(into.columns(span), uniform)

    def logits(self, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return torch.addmm(bias, inputs, weight)

    def uniform(self, draw: Draw, like: Tensor) -> Tensor:
        return draw.uniform(*like.shape).to(like.dtype)

    # Learning

    def gather(self, rows: RowSet, cursor: Tensor, batch: Tensor) -> None:
        """Fill the batch with the units of the rows from the cursor on. Missing cells stay NaN."""
        batch.copy_(rows.units_at(rows.indices_from(cursor, len(batch))))

    def update_weight(self, weight: Optimiser, statistics: Statistics, rates: Tensor, noise: Noise) -> None:
        """Move a weight matrix up the gradient that the statistics make, with weight decay."""
        inputs, outputs, row_weights, centres = statistics
        if centres:
            inputs = inputs - centres.inputs
            outputs = outputs - centres.outputs
        gradient = inputs.T @ (outputs * row_weights[:, None])
        weight.ascend(gradient - rates[WEIGHT_DECAY] * weight.value, rates)

    def update_bias(
        self, bias: Optimiser, outputs: Tensor, row_weights: Tensor, centre: Tensor | None, rates: Tensor
    ) -> None:
        """Move a vector up the gradient Σ row weight × (output − centre)."""
        if centre is not None:
            outputs = outputs - centre
        bias.ascend(row_weights @ outputs, rates)

    def recentre(self, centre: Tensor, units: Tensor, row_weights: Tensor, data_rows: int) -> Tensor:
        """Move the centre toward the mean of the first rows. Return row weight × (1 − (units − centre) · centre)."""
        centre.addmv_(units[:data_rows].T, row_weights[:data_rows], beta=1 - CENTRE_RATE, alpha=CENTRE_RATE)
        return row_weights.addcmul(row_weights, torch.addmv(centre @ centre, units, centre, alpha=-1))

    # Probabilities of Bernoulli units

    def bernoulli_errors(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Turn the logits into targets − σ(logits), in place. Return each row's log-probability of its targets."""
        log_probabilities = (targets * logits - softplus(logits)).sum(1)
        logits.sigmoid_().neg_().add_(targets)
        return log_probabilities

    def softplus_sums(self, logits: Tensor, shifts: Tensor) -> Tensor:
        """Return Σ softplus(logits + shift) over the units, for each row and shift."""
        # One shift at a time, so that memory does not grow with rows × shifts × units.
        return torch.stack([softplus(logits + shift).sum(1) for shift in shifts], 1)

    def sigmoid_mixture(self, logits: Tensor, shifts: Tensor, probabilities: Tensor) -> Tensor:
        """Return Σ probability × σ(logits + shift) over the shifts. The probabilities are [rows, shifts]."""
        mixture = torch.zeros_like(logits)
        for probability, shift in zip(probabilities.T, shifts, strict=True):
            mixture.addcmul_(probability[:, None], (logits + shift).sigmoid_())
        return mixture.clamp_(max=1)

    # Precision. A back end that rounds its products names the ones to use where that will not do.

    @property
    def exact(self) -> "Kernels":
        """The kernels for all but training steps and samples. They never trade precision for speed."""
        return self

    @property
    def finer(self) -> "Kernels":
        """The kernels for a reconstruction that is served. They may round, but by far too little to see."""
        return self.exact

    # Work that is done many times

    def for_reuse(self, weight: Tensor) -> Tensor:
        """Return the same weights, laid out for several products in a row."""
        return weight

    def forget(self) -> None:
        """Drop any copies of weights. Call it after weights have changed other than by `update_weight`."""

    def repeatable(self, step: Step) -> Step:
        """Prepare a step that will run many times. It must do the same to the same tensors, and read none in Python."""
        return step
