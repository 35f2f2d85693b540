"""How well a network fits some rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.classifier import Classifier
from hypnic.engine.conditioning import settle_missing
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.likelihood.partition import Estimate
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, Rows

Terms = Iterator[tuple[str, Tensor]]  # a field of `Fit`, and its value for each row


class Fit(NamedTuple):
    reconstruction_error: float | None = None  # mean squared error of a cell, as units have it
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
        units = settle_missing(kernels.exact, network, chunk)
        posterior = network.posterior(kernels.exact, units)
        yield "reconstruction_error", network.reconstruction_errors(kernels, posterior, units)
        yield "free_energy", posterior.free_energy()
        if network.classes:
            yield from _label_error(posterior.labels(), chunk)
        if log_partition is not None:
            log_weights = network.log_weights(kernels, units, samples, noise)
            yield "description_length", log_partition - Estimate.from_log_weights(log_weights).value

    return _means(terms, rows, network.width * samples)


def measure_classifier(kernels: Kernels, network: Network, classifier: Classifier, rows: Rows) -> Fit:
    def terms(chunk: Batch) -> Terms:
        return _label_error(classifier.labels(kernels, settle_missing(kernels.exact, network, chunk)), chunk)

    return _means(terms, rows, classifier.width)


def _label_error(probabilities: Tensor, chunk: Batch) -> Terms:
    if chunk.labels is not None:
        yield "label_error", probabilities.argmax(1) != chunk.labels


def _means(terms: Callable[[Batch], Terms], rows: Rows, width: int) -> Fit:
    parts: dict[str, list[Tensor]] = defaultdict(list)
    for chunk in rows.chunks(width):
        for name, values in terms(chunk):
            parts[name].append(values)
    return Fit(**{name: rows.mean(torch.cat(values)) for name, values in parts.items()})
