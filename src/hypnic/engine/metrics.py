"""How well a network fits some rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.classifier import Classifier
from hypnic.engine.dbn import DBN
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise
from hypnic.engine.rbm import Posterior
from hypnic.engine.rows import Batch, Rows

CELLS_LEFT_OUT = 5000  # the pseudo-likelihood is estimated from about this many, and from one of each row at least

Terms = Iterator[tuple[str, Tensor]]  # a field of `Fit`, and its value for each row


class Fit(NamedTuple):
    reconstruction_error: float | None = None  # mean squared error of a cell, on the scale of 0 to 1
    free_energy: float | None = None
    label_error: float | None = None
    pseudo_likelihood: float | None = None
    description_length: float | None = None

    @property
    def loss(self) -> float:
        """What the best epoch has least of."""
        if self.pseudo_likelihood is not None:
            return -self.pseudo_likelihood
        return next(each for each in (self.label_error, self.description_length) if each is not None)


def measure(kernels: Kernels, network: Network, rows: Rows, samples: int = 1) -> Fit:
    """Kernels that round their products do so only on the reconstruction's way down."""
    noise = Noise(0, network.device)  # the same at every epoch, so that epochs differ by their weights alone

    def terms(chunk: Batch) -> Terms:
        posterior = network.posterior(kernels, chunk.rows)
        yield "reconstruction_error", network.decode(kernels, posterior.hidden()).sub_(chunk.rows).square_().mean(1)
        yield "free_energy", posterior.free_energy()
        if network.classes:
            yield from _label_error(posterior.labels(), chunk)
        elif isinstance(network, DBN) and isinstance(posterior, Posterior):
            if network.layers[0].generative_weight is not None:  # the features move, so what they leave out counts
                features, directed_terms = network.code(kernels.exact, chunk.rows, noise)
                posterior = Posterior(kernels.exact, network.top, features)
                yield "pseudo_likelihood", directed_terms
            yield "pseudo_likelihood", posterior.pseudo_likelihood(max(1, CELLS_LEFT_OUT // len(rows)), noise)
        else:
            yield "description_length", -log_mean_exp(network.log_weights(kernels, chunk.rows, samples, noise))

    return _means(terms, rows, network.width * samples)


def measure_classifier(kernels: Kernels, classifier: Classifier, rows: Rows) -> Fit:
    return _means(lambda chunk: _label_error(classifier.labels(kernels, chunk.rows), chunk), rows, classifier.width)


def log_mean_exp(values: Tensor) -> Tensor:
    return values.logsumexp(0) - torch.tensor(len(values), dtype=torch.float64).log()


def _label_error(probabilities: Tensor, chunk: Batch) -> Terms:
    if chunk.labels is not None:
        yield "label_error", probabilities.argmax(1) != chunk.labels


def _means(terms: Callable[[Batch], Terms], rows: Rows, width: int) -> Fit:
    sums: dict[str, Tensor | float] = defaultdict(float)
    for chunk in rows.chunks(width):
        for name, values in terms(chunk):
            sums[name] += values.sum(dtype=torch.float64)
    return Fit(**{name: float(total) / len(rows) for name, total in sums.items()})
