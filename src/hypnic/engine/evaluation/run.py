"""Judging a network on some rows: its likelihood, its reconstructions, its labels and its samples."""

import time
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from hypnic.engine.chains.clusters import Clusters, find_clusters
from hypnic.engine.chains.gaps import settle_missing
from hypnic.engine.evaluation.likelihood import Likelihood, LikelihoodOptions
from hypnic.engine.evaluation.metrics import Fit, RowMetrics
from hypnic.engine.evaluation.tasks import RowByRow, Task
from hypnic.engine.families.classifier import Classifier
from hypnic.engine.families.network import Network
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, RowSet
from hypnic.engine.stepping import Resumable, prefixed

MOST_PROBABILITIES = 2**21  # rows × classes that are kept, for ranking the rows


class Evaluation(Resumable):
    """Runs its tasks one after another."""

    def __init__(
        self,
        kernels: Kernels,
        network: Network,
        clusters: Clusters | None,
        classifier: Classifier | None,
        rows: RowSet,
        options: LikelihoodOptions,
        other_tasks: Sequence[Task] = (),
    ) -> None:
        kernels = kernels.exact
        self._rows = rows
        self._classes = (classifier or network).classes
        self._metrics = _row_metrics(kernels, network, classifier, rows)
        self._tasks: list[Task] = [self._metrics]

        self.likelihood = None
        if _have_likelihood(network, rows):
            self.likelihood = Likelihood(kernels, network, rows, _base_rates(kernels, network, clusters, rows), options)
            self._tasks += self.likelihood.tasks
        self._tasks += other_tasks

        self._ranked_rows = rows
        self._probabilities = None
        if rows.labels is not None:
            self._ranked_rows = rows.labelled().at_most(MOST_PROBABILITIES // self._classes)
            self._probabilities = _label_probabilities(kernels, network, classifier, self._ranked_rows)
            self._tasks.append(self._probabilities)

        self._tasks_done = 0
        self._steps_done = 0  # of the next task

    @property
    def finished(self) -> bool:
        return self._tasks_done == len(self._tasks)

    @property
    def task(self) -> Task:
        """The task of the next step, or the last task once there is none."""
        return self._tasks[-1] if self.finished else self._tasks[self._tasks_done]

    @property
    def fraction_done(self) -> float:
        costs = [task.steps * task.cost for task in self._tasks]
        return (sum(costs[: self._tasks_done]) + self._steps_done * self.task.cost) / sum(costs)

    def step(self, seconds: float = 0) -> None:
        """Take one step, and more while the time lasts. Stop at the end of a task."""
        deadline = time.perf_counter() + seconds
        task = self.task
        while self._steps_done < task.steps:
            task.step(self._steps_done)
            self._steps_done += 1
            if time.perf_counter() >= deadline:
                break
        if self._steps_done == task.steps:
            self._go_to([self._tasks_done + 1, 0])

    def state(self) -> dict[str, Tensor]:
        state = {"position": torch.tensor([self._tasks_done, self._steps_done])}
        for task in self._tasks:
            state |= prefixed(f"{task.name}.", task.state())
        return state

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        """Resume a checkpoint. One of an earlier release lacks the newer tasks, which run last and have not begun."""
        super().restore({**self.state(), **saved})

    def _go_to(self, position: list[int]) -> None:
        self._tasks_done, self._steps_done = position

    def fit(self) -> Fit:
        return RowMetrics(*self._metrics.results.T).fit(self._rows, labelled=True)

    def choices(self) -> tuple[RowSet, Tensor]:
        """Return the rows that have a label, with the label that the network chooses for each."""
        labels = self._rows.labels_at(self._rows.indices)
        assert labels is not None
        return self._rows.labelled(), self._chosen_labels()[labels >= 0]

    def probabilities(self) -> tuple[RowSet, Tensor]:
        """Return all the labelled rows or, of very many, some at random, with p(label | row) [rows, labels]."""
        assert self._probabilities
        return self._ranked_rows, self._probabilities.results

    def confusion(self) -> Tensor | None:
        """Return the counts of rows by [true label, chosen label], if the rows have labels."""
        labels = self._rows.labels_at(self._rows.indices)
        if labels is None:
            return None
        pairs = labels * self._classes + self._chosen_labels()
        counts = torch.bincount(pairs[labels >= 0], minlength=self._classes**2)
        return counts.view(self._classes, self._classes)

    def _chosen_labels(self) -> Tensor:
        return RowMetrics(*self._metrics.results.T).chosen_label.long()


def _row_metrics(kernels: Kernels, network: Network, classifier: Classifier | None, rows: RowSet) -> RowByRow:
    def measure(chunk: Batch, _: Noise) -> Tensor:
        units = settle_missing(kernels, network, chunk)
        metrics = RowMetrics.of(kernels, network, units)
        if classifier:
            metrics = metrics._replace(chosen_label=classifier.labels(kernels, units).argmax(1))
        return torch.stack([column.float() for column in metrics], 1)

    width = max(network.width, (classifier or network).width)
    return RowByRow("answers", rows, measure, width=width, numbers=len(RowMetrics._fields))


def _label_probabilities(kernels: Kernels, network: Network, classifier: Classifier | None, rows: RowSet) -> RowByRow:
    def classify(chunk: Batch, _: Noise) -> Tensor:
        units = settle_missing(kernels, network, chunk)
        return classifier.labels(kernels, units) if classifier else network.posterior(kernels, units).labels()

    judge = classifier or network
    return RowByRow("probabilities", rows, classify, width=max(network.width, judge.width), numbers=judge.classes)


def _have_likelihood(network: Network, rows: RowSet) -> bool:
    """Return whether every cell is known, and is a state that its unit can take."""
    if rows.guesses is not None:
        return False
    return all(network.visible.are_states(chunk.units) for chunk in rows.chunks(network.width))


def _base_rates(kernels: Kernels, network: Network, clusters: Clusters | None, rows: RowSet) -> Tensor | None:
    """Return the means of the top RBM's visible units over the training rows or, with no record of them, over these."""
    rbm = network.rbm
    if rbm is None:
        return None
    if clusters is None:
        unlabelled = find_clusters(kernels, network.without_label(), rows)
        means = unlabelled.shares @ unlabelled.means
        class_shares = Clusters.from_biases(kernels, rbm).shares
        clusters = Clusters.by_class(means.expand(len(class_shares), -1), class_shares)
    return clusters.shares @ clusters.visible(rbm)
