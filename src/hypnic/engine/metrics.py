"""How well a network fits some rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.classifier import Classifier
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.likelihood.partition import Estimate
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, Rows

Terms = Iterator[tuple[str, Tensor]]  # a field of `Fit`, and its value for each row


class Fit(NamedTuple):
    reconstruction_error: float | None = None  # mean squared error of a cell, on the scale of 0 to 1
    free_energy: float | None = None
    label_error: float | None = None
    description_length: float | None = None

    @property
    def loss(self) -> float:
        """What the best epoch has least of."""
        return next(each for each in (self.label_error, self.description_length) if each is not None)


def measure(
    kernels: Kernels, network: Network, rows: Rows, log_partition: float | None = None, samples: int = 1
) -> Fit:
    """The description length needs log Z. Kernels that round do so only on the reconstruction's way down."""
    noise = Noise(0, network.device)  # the same at every epoch, so that epochs differ by their weights alone

    def terms(chunk: Batch) -> Terms:
        posterior = network.posterior(kernels, chunk.rows)
        yield "reconstruction_error", network.reconstruction_errors(kernels, posterior, chunk.rows)
        yield "free_energy", posterior.free_energy()
        if network.classes:
            yield from _label_error(posterior.labels(), chunk)
        if log_partition is not None:
            log_weights = network.log_weights(kernels, chunk.rows, samples, noise)
            yield "description_length", log_partition - Estimate.from_log_weights(log_weights).value

    return _means(terms, rows, network.width * samples)


def measure_classifier(kernels: Kernels, classifier: Classifier, rows: Rows) -> Fit:
    return _means(lambda chunk: _label_error(classifier.labels(kernels, chunk.rows), chunk), rows, classifier.width)


def _label_error(probabilities: Tensor, chunk: Batch) -> Terms:
    if chunk.labels is not None:
        yield "label_error", probabilities.argmax(1) != chunk.labels


def _means(terms: Callable[[Batch], Terms], rows: Rows, width: int) -> Fit:
    sums: dict[str, Tensor | float] = defaultdict(float)
    for chunk in rows.chunks(width):
        for name, values in terms(chunk):
            sums[name] += values.sum(dtype=torch.float64)
    return Fit(**{name: float(total) / len(rows) for name, total in sums.items()})
