"""Quick ways to fill a batch's missing cells, for when the filled rows are only a step on the way."""

from torch import Tensor
from torch.nn.functional import pad

from hypnic.engine.chains.gibbs import Gibbs
from hypnic.engine.chains.transition import Chains, Clamped
from hypnic.engine.families.layer import Layer
from hypnic.engine.families.network import Network
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch

SWEEPS = 3  # from the first guess


def draw_missing(kernels: Kernels, layer: Layer, batch: Batch, noise: Noise) -> Tensor:
    """Return the rows with their gaps drawn through the first layer alone: the only one that every stage has."""
    if batch.known is None:
        return batch.units
    if batch.labels is None:
        layer = layer.without_label()
    values = layer.visible_states(batch.units, batch.labels)
    known = pad(batch.known, (0, layer.classes), value=True)
    sweep = Clamped(Gibbs(kernels, layer.up, layer.down, "visible"), values, known)
    chains = Chains.of_states(values.clone(), values.new_empty(len(values), layer.hidden.size))
    for _ in range(SWEEPS):
        sweep.step(chains, noise)
    return chains.visible.states[:, : layer.features.size]


def draw_missing_labels(kernels: Kernels, network: Network, batch: Batch, noise: Noise) -> Tensor:
    """Return the batch's labels, with a draw from p(label | row) in place of each −1.

    The gradient of log p(row, label) at such a draw is an unbiased estimate of that of log p(row).
    """
    if batch.labels is None:
        raise ValueError("The batch has no labels to complete.")
    edges = network.labels(kernels, batch.units).cumsum(1)[:, :-1]
    drawn = (edges <= noise.draw().uniform(len(edges), 1)).sum(1)
    return drawn.where(batch.labels < 0, batch.labels)


def settle_missing(kernels: Kernels, network: Network, batch: Batch) -> Tensor:
    """Return the rows with their reconstructions in their gaps. Nothing is drawn."""
    rows = batch.units
    if batch.known is not None:
        for _ in range(SWEEPS):
            rows = batch.filled_from(network.reconstruct(kernels, rows))
    return rows
