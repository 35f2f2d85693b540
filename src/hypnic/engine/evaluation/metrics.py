"""How well a network fits some rows. Training reports this at each epoch, and an evaluation once."""

from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.chains.gaps import settle_missing
from hypnic.engine.evaluation.estimate import Estimate
from hypnic.engine.families.classifier import Classifier
from hypnic.engine.families.network import Network
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.rows import RowSet


class Fit(NamedTuple):
    """Means over the rows."""

    reconstruction_error: float | None = None  # mean squared error of a cell, as units have it
    free_energy: float | None = None
    label_error: float | None = None
    description_length: float | None = None

    @property
    def loss(self) -> float:
        """The metric by which the best epoch is chosen: the label error if there is one."""
        return next(each for each in (self.label_error, self.description_length) if each is not None)


class RowMetrics(NamedTuple):
    """One number for each row."""

    reconstruction_error: Tensor
    free_energy: Tensor
    chosen_label: Tensor

    @classmethod
    def of(cls, kernels: Kernels, network: Network, units: Tensor) -> "RowMetrics":
        """Measure rows that have no gaps. Kernels that round do so only on the reconstruction's way down."""
        posterior = network.posterior(kernels.exact, units)
        differences = network.decode(kernels, posterior.hidden()).sub_(units)
        return cls(differences.square_().mean(1), posterior.free_energy(), posterior.labels().argmax(1))

    def fit(self, rows: RowSet, *, labelled: bool) -> Fit:
        label_error = _label_error(rows, self.chosen_label) if labelled else None
        return Fit(rows.mean(self.reconstruction_error), rows.mean(self.free_energy), label_error)


def measure(
    kernels: Kernels, network: Network, rows: RowSet, log_partition: float | None = None, samples: int = 1
) -> Fit:
    """Return the network's fit. Given log Z, that includes the description length, from so many samples a row."""
    noise = Noise(0, network.device)  # the same at every epoch, so that epochs differ by their weights alone
    chunk_metrics = []
    lengths = []
    for chunk in rows.chunks(network.width * samples):
        units = settle_missing(kernels.exact, network, chunk)
        chunk_metrics.append(RowMetrics.of(kernels, network, units))
        if log_partition is not None:
            log_weights = network.draw_log_weights(kernels, units, samples, noise)
            lengths.append(log_partition - Estimate.from_log_weights(log_weights).value)

    metrics = RowMetrics(*map(torch.cat, zip(*chunk_metrics, strict=True)))
    fit = metrics.fit(rows, labelled=network.classes > 0)
    return fit._replace(description_length=rows.mean(torch.cat(lengths))) if lengths else fit


def measure_classifier(kernels: Kernels, network: Network, classifier: Classifier, rows: RowSet) -> Fit:
    """Return the classifier's error. The network fills any gaps."""
    filled = (settle_missing(kernels.exact, network, chunk) for chunk in rows.chunks(classifier.width))
    chosen = torch.cat([classifier.labels(kernels, units).argmax(1) for units in filled])
    return Fit(label_error=_label_error(rows, chosen))


def _label_error(rows: RowSet, chosen: Tensor) -> float | None:
    labels = rows.labels_at(rows.indices)
    if labels is None or not rows.labelled():
        return None
    return rows.labelled().mean((chosen != labels)[labels >= 0])
