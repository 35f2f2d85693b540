"""Judging a network on some rows: its likelihood, its reconstructions and its labels."""

import torch
from torch import Tensor

from hypnic.engine.classifier import Classifier
from hypnic.engine.dbn import DBN
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.likelihood.likelihood import Effort, Likelihood
from hypnic.engine.metrics import Fit
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, Rows
from hypnic.engine.sampling import Starts, find_starts
from hypnic.engine.task import Agenda, RowByRow


class Evaluation(Agenda):
    def __init__(
        self,
        kernels: Kernels,
        network: Network,
        starts: Starts | None,
        classifier: Classifier | None,
        rows: Rows,
        effort: Effort,
    ) -> None:
        kernels, self._labeller, self._labels = kernels.exact, classifier or network, rows.labels_of(rows.members)

        def answers(chunk: Batch, _: Noise) -> Tensor:
            posterior = network.posterior(kernels, chunk.rows)
            error = network.reconstruction_errors(kernels, posterior, chunk.rows)
            labels = classifier.labels(kernels, chunk.rows) if classifier else posterior.labels()
            return torch.stack([error, posterior.free_energy(), labels.argmax(1).float()], 1)

        self._answers = RowByRow("answers", rows, max(network.width, self._labeller.width), 3, answers)
        self.likelihood = None  # it has no meaning for rows with grey cells
        if not any(chunk.rows.frac().any() for chunk in rows.chunks(network.width)):
            base_rates = _base_rates(kernels, network, starts, rows) if isinstance(network, DBN) else None
            self.likelihood = Likelihood(kernels, network, rows, base_rates, effort)
        super().__init__([self._answers, *(self.likelihood.tasks if self.likelihood else [])])

    def fit(self) -> Fit:
        error, free_energy, _ = self._answers.results.mean(0).tolist()
        label_error = None if self._labels is None else float((self._chosen != self._labels).double().mean())
        return Fit(error, free_energy, label_error)

    def confusion(self) -> Tensor | None:
        """[true label, chosen label]"""
        if self._labels is None:
            return None
        classes = self._labeller.classes
        return torch.bincount(self._labels * classes + self._chosen, minlength=classes**2).view(classes, classes)

    @property
    def _chosen(self) -> Tensor:
        return self._answers.results[:, 2].long()


def _base_rates(kernels: Kernels, network: DBN, starts: Starts | None, rows: Rows) -> Tensor:
    """The training rows' or, if the model has no record of them, these rows'."""
    if starts is None:
        means, _ = find_starts(kernels, DBN((*network.directed, network.top.without_label())), rows)
        shares = Starts.from_biases(network.top).shares
        starts = Starts(means.expand(len(shares), -1), shares)
    return starts.base_rates(network.top)
