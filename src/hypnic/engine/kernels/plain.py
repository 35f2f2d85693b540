"""The operations that every algorithm is made of, in plain torch for any device and dtype.

The tuned back ends replace those below the line, and are tested against these.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import softplus

from hypnic.engine.noise import Draw, Noise
from hypnic.engine.rows import Rows
from hypnic.engine.units import CENTRE_RATE, Connection, Firing, Parameter, Statistics


class Kernels:
    name = "plain"

    def fire(
        self, inputs: Tensor, connection: Connection, noise: Noise | None = None, into: Firing | None = None
    ) -> Firing:
        """Product, bias, activation and, given noise, a sample. If `into` is one tensor twice, it gets the states."""
        if into is None:
            probabilities = inputs.new_empty(len(inputs), len(connection.bias))
            into = Firing(probabilities, torch.empty_like(probabilities) if noise else probabilities)
        draw = noise.draw() if noise else None
        self.fire_logistic(into, inputs, connection, draw)
        self.fire_others(into, connection, draw)
        return into

    def fire_others(self, firing: Firing, connection: Connection, draw: Draw | None) -> None:
        """The units that are not logistic, from the totals that stand in place of their probabilities."""
        if connection.groups:
            self.choose(firing, connection, draw)
        if (precision := connection.precision) is not None:
            units = connection.gaussian
            means = firing.probabilities[:, units].div_(precision)
            if draw is not None:
                uniform = self.uniform(draw, firing.states[:, : units.stop])[:, units]
                normal = uniform.mul_(2).add_(2**-24 - 1).erfinv_()  # but for a factor of √2
                firing.states[:, units] = means.addcmul(normal, (2 / precision).sqrt_())

    # ---

    @property
    def exact(self) -> "Kernels":
        """The kernels for all but training steps and samples. They never trade precision for speed."""
        return self

    @property
    def finer(self) -> "Kernels":
        """The kernels for a reconstruction that is served. They may round, but by far too little to see."""
        return self.exact

    def gather(self, rows: Rows, cursor: Tensor, batch: Tensor) -> None:
        """Fill the batch with the rows from the cursor on. Missing cells stay NaN."""
        batch.copy_(rows.scale.to_units(rows.values.index_select(0, rows.following(cursor, len(batch)))))

    def fire_logistic(self, firing: Firing, inputs: Tensor, connection: Connection, draw: Draw | None) -> None:
        """The other units get their totals as probabilities."""
        totals = firing.probabilities.copy_(self.totals(inputs, connection.weight, connection.bias))
        probabilities = totals[:, : connection.logistic].sigmoid_()
        if draw is not None:
            firing.states[:, : connection.logistic] = self.uniform(draw, probabilities) < probabilities

    def choose(self, firing: Firing, connection: Connection, draw: Draw | None) -> None:
        """Fire the softmax groups."""
        for totals in connection.in_groups(firing.probabilities):
            totals.copy_(totals.softmax(2))
        if draw is not None:
            runs = map(connection.in_groups, (*firing, self.uniform(draw, firing.states)))
            for shares, states, uniform in zip(*runs, strict=True):
                # The last unit takes whatever the others leave, so rounding can never switch the whole group off.
                chosen = (shares[..., :-1].cumsum(2) <= uniform[..., :1]).sum(2, keepdim=True)
                states.zero_().scatter_(2, chosen, 1.0)

    def uniform(self, draw: Draw, like: Tensor) -> Tensor:
        return draw.uniform(*like.shape).to(like.dtype)

    def learn(self, weight: Parameter, statistics: Statistics, rates: Tensor, noise: Noise) -> None:
        """Move the weight along the statistics, with momentum and weight decay."""
        inputs, outputs, shares, centres = statistics
        if centres:
            inputs, outputs = inputs - centres.inputs, outputs - centres.outputs
        _ascend(weight, inputs.T @ (outputs * shares[:, None]) - rates[2] * weight.value, rates)

    def learn_bias(
        self, bias: Parameter, outputs: Tensor, shares: Tensor, centre: Tensor | None, rates: Tensor
    ) -> None:
        """Move the bias along Σ share × (output − centre), with momentum."""
        _ascend(bias, shares @ (outputs if centre is None else outputs - centre), rates)

    def recentre(self, centre: Tensor, units: Tensor, shares: Tensor, data_rows: int) -> Tensor:
        """Move the centre toward the mean of the first rows. Returns share × (1 − (units − centre) · centre)."""
        centre.addmv_(units[:data_rows].T, shares[:data_rows], beta=1 - CENTRE_RATE, alpha=CENTRE_RATE)
        return shares.addcmul(shares, torch.addmv(centre @ centre, units, centre, alpha=-1))

    def totals(self, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return torch.addmm(bias, inputs, weight)

    def compare(self, totals: Tensor, targets: Tensor) -> Tensor:
        """Each row's log-probability of the targets. The totals become the errors, targets − σ(totals)."""
        log_probabilities = (targets * totals - softplus(totals)).sum(1)
        totals.sigmoid_().neg_().add_(targets)
        return log_probabilities

    # These two take one shift at a time, so that memory does not grow with rows × shifts × units.

    def softplus_sums(self, totals: Tensor, shifts: Tensor) -> Tensor:
        """Σ softplus(totals + shift) over the units, for each row and shift."""
        return torch.stack([softplus(totals + shift).sum(1) for shift in shifts], 1)

    def sigmoid_mixture(self, totals: Tensor, shifts: Tensor, shares: Tensor) -> Tensor:
        """Σ share × σ(totals + shift) over the shifts, where each row has shares [rows, shifts] that sum to 1."""
        mixture = torch.zeros_like(totals)
        for share, shift in zip(shares.T, shifts, strict=True):
            mixture.addcmul_(share[:, None], (totals + shift).sigmoid_())
        return mixture.clamp_(max=1)

    def for_reuse(self, weight: Tensor) -> Tensor:
        """The same weights, laid out for several products in a row."""
        return weight

    def forget(self) -> None:
        """Drop any copies of weights. Due after weights have changed other than by `learn`."""

    def repeatable(self, step: Callable[[], None]) -> Callable[[], None]:
        """Prepare a step that will run many times. It must do the same to the same tensors, and read none in Python."""
        return step


def _ascend(parameter: Parameter, slope: Tensor, rates: Tensor) -> None:
    parameter.value.add_(parameter.velocity.mul_(rates[1]).addcmul_(slope, rates[0]))
