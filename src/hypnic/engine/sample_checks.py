"""Whether a network's samples are good, judged by the nearest real rows, which owe nothing to the network."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, Rows, chunk_size
from hypnic.engine.serving.sampling import Sampler
from hypnic.engine.task import RowByRow, Task, finish

NEIGHBOURS = 5
MOST_ROWS, MOST_CELLS = 10_000, 2**24  # of samples, and of each set of real rows


@dataclass(frozen=True)
class Checks:
    """docs/evaluation.md defines them."""

    count: int
    read_as_asked: float | None
    real_rows_read_right: float | None
    class_ratios: tuple[float, float] | None
    ink_ratio: float | None
    column_mean_error: float
    distinct: float
    variety: float | None
    nearer_to_training: float | None
    training_distance_ratio: float | None


class _Drawing(Task):
    name = "sampling"

    def __init__(self, sampler: Sampler, count: int, seed: int, intensities: int, like: Tensor) -> None:
        self._sampler, self._intensities, self._size = sampler, intensities, min(256, chunk_size(like.shape[1]))
        self.tickets, self.samples = sampler.tickets(count, None, seed), like.new_zeros(count, like.shape[1])
        self.steps = -(-count // self._size)

    def step(self, index: int) -> None:
        part, sampler = slice(index * self._size, (index + 1) * self._size), self._sampler
        self.samples[part] = finish(sampler.draw(self.tickets[part], sampler.usual_steps, self._intensities))

    def state(self) -> dict[str, Tensor]:
        return {"samples": self.samples}


class SampleChecks:
    """Of samples with default options. Run its tasks, and then ask for its result."""

    def __init__(
        self,
        sampler: Sampler,
        count: int,
        seed: int,
        rows: Rows,
        training: Rows | None,
        intensities: int,
        has_ink: bool,
    ) -> None:
        most = min(MOST_ROWS, max(2, MOST_CELLS // rows.values.shape[1]))
        self._sampler, self._has_ink, self._rows = sampler, has_ink, rows.at_most(most)
        self._real = self._rows.batch(self._rows.members)
        self._drawing = _Drawing(sampler, min(count, most), seed, intensities, self._real.rows)
        samples, real, labels = self._drawing.samples, self._real.rows, self._real.labels
        pairs = min(len(samples), len(real))  # distances shrink as a set grows, so only equal sets compare
        self._searches = {
            "among_samples": _search("among_samples", samples[:pairs], samples[:pairs], skip=1),
            "among_real": _search("among_real", real[:pairs], real[:pairs], labels, skip=1),
            "reading": _search("reading", samples, real, labels),
        }
        if training:
            size = min(len(training), len(real))
            learned = training.batch(training.at_most(size).members).rows
            self._searches["to_training"] = _search("to_training", samples, learned)
            self._searches["to_held_out"] = _search("to_held_out", samples, real[:size])
        self.tasks: list[Task] = [self._drawing, *self._searches.values()]

    def result(self) -> Checks:
        samples, shares = self._drawing.samples, self._rows.shares
        distances = {name: search.results[:, 0] for name, search in self._searches.items()}
        drawn, real = samples.mean(0).double(), shares @ self._real.rows.double()
        nearer = closeness = None
        if "to_training" in distances:
            to_training, to_held_out = distances["to_training"], distances["to_held_out"]
            nearer = float((to_held_out - to_training).sign().mean() + 1) / 2  # a tie counts half
            closeness = _ratio(to_training.mean(), to_held_out.mean())
        return Checks(
            len(samples),
            *self._readings(),
            ink_ratio=_ratio(drawn.sum(), real.sum()) if self._has_ink else None,
            column_mean_error=float((drawn - real).abs().mean()),
            distinct=len(samples.unique(dim=0)) / len(samples),
            variety=_ratio(distances["among_samples"].mean(), distances["among_real"].mean()),
            nearer_to_training=nearer,
            training_distance_ratio=closeness,
        )

    def _readings(self) -> tuple[float | None, float | None, tuple[float, float] | None]:
        if (labels := self._real.labels) is None:
            return None, None, None
        read, real = (self._searches[name].results[:, 1].long() for name in ("reading", "among_real"))
        asked = torch.from_numpy(self._sampler.labels[self._drawing.tickets[:, 1]]).to(read)
        shares = torch.bincount(labels.cpu(), self._rows.shares.cpu())
        ratios = (torch.bincount(read.cpu(), minlength=len(shares)) / len(read) / shares)[shares > 0]
        return (
            float((read == asked).double().mean()) if self._sampler.labels.any() else None,
            float((real == labels[: len(real)]).double().mean()),
            (float(ratios.min()), float(ratios.max())),
        )


def _search(name: str, queries: Tensor, among: Tensor, labels: Tensor | None = None, skip: int = 0) -> RowByRow:
    """Each query's distance to its nearest row, and the commonest label nearby. `skip` passes over the query itself."""
    skip, squares = min(skip, len(among) - 1), among.new_zeros(len(among))

    def nearest(chunk: Batch, _: Noise) -> Tensor:
        if not squares.any():  # not before the samples have been drawn
            squares.copy_(among.square().sum(1))
        scores = torch.addmm(squares, chunk.rows, among.T, alpha=-2)
        places = scores.topk(min(skip + NEIGHBOURS, len(among)), largest=False).indices[:, skip:]
        distance = (chunk.rows - among[places[:, 0]]).norm(dim=1)  # afresh, so that a copy is at exactly 0
        return torch.stack([distance, distance if labels is None else labels[places].mode(1).values.to(distance)], 1)

    return RowByRow(name, Rows.of(queries), max(among.shape), 2, nearest)


def _ratio(top: Tensor, bottom: Tensor) -> float | None:
    return float(top / bottom) if bottom > 0 else None
