"""Judging a network on some rows: its likelihood, its reconstructions, its labels and its samples."""

import torch
from torch import Tensor

from hypnic.engine.classifier import Classifier
from hypnic.engine.conditioning import settle_missing
from hypnic.engine.dbn import DBN
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.likelihood.likelihood import Effort, Likelihood
from hypnic.engine.metrics import Fit
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, Rows
from hypnic.engine.sample_checks import SampleChecks
from hypnic.engine.starts import Starts, find_starts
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
        sample_checks: SampleChecks | None = None,
    ) -> None:
        kernels, self._labeller, self._labels = kernels.exact, classifier or network, rows.labels_of(rows.members)

        def answers(chunk: Batch, _: Noise) -> Tensor:
            units = settle_missing(kernels, network, chunk)
            posterior = network.posterior(kernels, units)
            error = network.reconstruction_errors(kernels, posterior, units)
            labels = classifier.labels(kernels, units) if classifier else posterior.labels()
            return torch.stack([error, posterior.free_energy(), labels.argmax(1).float()], 1)

        self._rows = rows
        self._answers = RowByRow("answers", rows, max(network.width, self._labeller.width), 3, answers)
        self.likelihood, logistic = None, network.layers[0].down.logistic
        if rows.guesses is None and not any(
            each.rows[:, :logistic].frac().any() for each in rows.chunks(network.width)
        ):
            base_rates = _base_rates(kernels, network, starts, rows) if isinstance(network, DBN) else None
            self.likelihood = Likelihood(kernels, network, rows, base_rates, effort)
        parts = self.likelihood, sample_checks
        super().__init__([self._answers, *(task for part in parts if part for task in part.tasks)])

    def fit(self) -> Fit:
        error, free_energy = map(self._rows.mean, self._answers.results.T[:2])
        return Fit(error, free_energy, None if self._labels is None else self._rows.mean(self._chosen != self._labels))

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
    top = network.top
    if starts is None:
        means, shares, _ = find_starts(kernels, DBN((*network.directed, top.without_label())), rows)
        classes = Starts.from_biases(kernels, top).shares
        starts = Starts.by_class((shares @ means).expand(len(classes), -1), classes)
    return starts.shares @ starts.visible(top)
