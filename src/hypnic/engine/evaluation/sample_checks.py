"""Whether a network's samples are good, judged by the nearest real rows, which owe nothing to the network."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from hypnic.engine.evaluation.tasks import RowByRow, Task
from hypnic.engine.inference.sampling import Sampler
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, RowSet, chunk_size
from hypnic.engine.stepping import finish

NEIGHBOURS = 5  # that vote on a row's label
MOST_ROWS = 10_000  # of samples, and of each set of real rows,
MOST_CELLS = 2**24  # and their cells
SAMPLES_PER_STEP = 256


@dataclass(frozen=True)
class SampleQuality:
    """docs/evaluation.md defines these."""

    count: int
    ink_ratio: float | None
    column_mean_error: float
    distinct: float
    variety: float | None
    read_as_asked: float | None
    real_rows_read_right: float | None
    class_ratios: tuple[float, float] | None
    nearer_to_training: float | None
    training_distance_ratio: float | None


class _Sampling(Task):
    name = "sampling"

    def __init__(self, sampler: Sampler, count: int, seed: int, intensities: int, like: Tensor) -> None:
        self._sampler = sampler
        self._intensities = intensities
        self._chunk_size = min(SAMPLES_PER_STEP, chunk_size(like.shape[1]))
        self.steps = math.ceil(count / self._chunk_size)
        self.starts = sampler.starts(count, None, seed)
        self.samples = like.new_zeros(count, like.shape[1])

    def step(self, index: int) -> None:
        part = slice(index * self._chunk_size, (index + 1) * self._chunk_size)
        drawing = self._sampler.draw(self.starts[part], self._sampler.usual_steps, self._intensities)
        self.samples[part] = finish(drawing)

    def state(self) -> dict[str, Tensor]:
        return {"samples": self.samples}


class _NeighbourSearch(RowByRow):
    """Finds each query's distance to its nearest row, and the commonest label nearby."""

    def __init__(self, name: str, queries: Tensor, among: Tensor, labels: Tensor | None = None, skip: int = 0) -> None:
        """`skip` passes over so many of the nearest: 1 where each query is itself among the rows."""
        skip = min(skip, len(among) - 1)
        squared_norms = among.new_zeros(len(among))

        def search(chunk: Batch, _: Noise) -> Tensor:
            if not squared_norms.any():  # not earlier, since the rows may be samples that have yet to be drawn
                squared_norms.copy_(among.square().sum(1))
            scores = torch.addmm(squared_norms, chunk.units, among.T, alpha=-2)
            nearest = scores.topk(min(skip + NEIGHBOURS, len(among)), largest=False).indices[:, skip:]
            distance = (chunk.units - among[nearest[:, 0]]).norm(dim=1)  # afresh, so that a copy is at exactly 0
            votes = torch.zeros_like(distance) if labels is None else labels[nearest].mode(1).values.to(distance)
            return torch.stack([distance, votes], 1)

        super().__init__(name, RowSet.of(queries), search, width=max(among.shape), numbers=2)

    @property
    def distances(self) -> Tensor:
        return self.results[:, 0]

    @property
    def labels(self) -> Tensor:
        return self.results[:, 1].long()


class SampleChecks:
    """Checks samples that are drawn with default options. Run its tasks, and then ask for its result."""

    def __init__(
        self,
        sampler: Sampler,
        count: int,
        seed: int,
        rows: RowSet,
        training: RowSet | None,
        intensities: int,
        has_ink: bool,
    ) -> None:
        most = min(MOST_ROWS, max(2, MOST_CELLS // rows.width))
        self._sampler = sampler
        self._has_ink = has_ink
        self._rows = (rows.labelled() or replace(rows, labels=None)).at_most(most)  # neighbours vote by their labels
        self._real = self._rows.batch_at(self._rows.indices)
        self._sampling = _Sampling(sampler, min(count, most), seed, intensities, self._real.units)

        samples = self._sampling.samples
        real, labels, _ = self._real
        size = min(len(samples), len(real))  # distances shrink as a set grows, so only equal sets compare
        self._among_samples = _NeighbourSearch("among_samples", samples[:size], samples[:size], skip=1)
        self._among_real = _NeighbourSearch("among_real", real[:size], real[:size], labels, skip=1)
        self._reading = _NeighbourSearch("reading", samples, real, labels)
        self._copying: list[_NeighbourSearch] = []
        if training:
            size = min(len(training), len(real))
            learned = training.batch_at(training.at_most(size).indices).units
            self._copying.append(_NeighbourSearch("to_training", samples, learned))
            self._copying.append(_NeighbourSearch("to_held_out", samples, real[:size]))
        self.tasks: list[Task] = [self._sampling, self._among_samples, self._among_real, self._reading, *self._copying]

    def result(self) -> SampleQuality:
        samples = self._sampling.samples
        sample_means = samples.mean(0).double()
        real_means = self._rows.row_weights @ self._real.units.double()
        read_as_asked, real_rows_read_right, class_ratios = self._readings()
        nearer_to_training, training_distance_ratio = self._nearness()
        return SampleQuality(
            count=len(samples),
            ink_ratio=_ratio(sample_means.sum(), real_means.sum()) if self._has_ink else None,
            column_mean_error=float((sample_means - real_means).abs().mean()),
            distinct=len(samples.unique(dim=0)) / len(samples),
            variety=_ratio(self._among_samples.distances.mean(), self._among_real.distances.mean()),
            read_as_asked=read_as_asked,
            real_rows_read_right=real_rows_read_right,
            class_ratios=class_ratios,
            nearer_to_training=nearer_to_training,
            training_distance_ratio=training_distance_ratio,
        )

    def _nearness(self) -> tuple[float | None, float | None]:
        """Compare the samples' distances to the training rows with those to the held-out rows."""
        if not self._copying:
            return None, None
        to_training, to_held_out = (search.distances for search in self._copying)
        nearer = float((to_held_out - to_training).sign().mean() + 1) / 2  # a tie counts half
        return nearer, _ratio(to_training.mean(), to_held_out.mean())

    def _readings(self) -> tuple[float | None, float | None, tuple[float, float] | None]:
        """Compare the labels that neighbours vote for with those that were asked for, and with the real ones."""
        labels = self._real.labels
        if labels is None:
            return None, None, None
        read = self._reading.labels
        read_as_asked = None
        if self._sampler.cluster_labels.any():
            asked = torch.from_numpy(self._sampler.cluster_labels[self._sampling.starts[:, 1]]).to(read)
            read_as_asked = float((read == asked).double().mean())

        real_read = self._among_real.labels
        real_rows_read_right = float((real_read == labels[: len(real_read)]).double().mean())

        real_shares = torch.bincount(labels.cpu(), self._rows.row_weights.cpu())
        sample_shares = torch.bincount(read.cpu(), minlength=len(real_shares)) / len(read)
        ratios = (sample_shares / real_shares)[real_shares > 0]
        return read_as_asked, real_rows_read_right, (float(ratios.min()), float(ratios.max()))


def _ratio(top: Tensor, bottom: Tensor) -> float | None:
    return float(top / bottom) if bottom > 0 else None
