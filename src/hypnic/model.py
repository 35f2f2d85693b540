"""A trained network with its transform: rows and labels in and out in the user's own units. It needs no server."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hypnic import model_file
from hypnic.data.columns.coding import filled, from_units, to_units
from hypnic.data.columns.transform import label_position
from hypnic.data.table import Label
from hypnic.engine.backend import Precision
from hypnic.engine.conditioning import SWEEPS
from hypnic.engine.serving.answering import CHAIN_STEPS, Answerer, Question
from hypnic.engine.task import Work, finish
from hypnic.errors import InvalidData, InvalidRequest, Mismatch

Array = NDArray[Any]
Rows = Any  # an array, or a list of lists or of records. None or NaN is a missing cell
Output = Literal["states", "probabilities"]

TEMPERATURES = 0.01, 100
COPY_WORK = 50  # the multiplications that it costs to copy a weight


@dataclass(frozen=True, slots=True)
class Order:
    """A call that has been checked and not yet answered."""

    kind: Hashable  # orders of one kind can be filled together, and each gets just what it would alone
    steps: int
    work: int  # multiplications
    inputs: Array  # a line for each row
    run: Callable[[Array], Work[Tensor]]
    deliver: Callable[[Array], Array]

    @property
    def count(self) -> int:
        return len(self.inputs)


class Model:
    def __init__(self, parts: model_file.Parts, precision: Precision = "auto") -> None:
        self.parts, self.network, self.transform, self._precision = parts, parts.network, parts.transform, precision
        self._weights = [layer.weight.numel() for layer in self.network.layers]

    @classmethod
    def load(cls, path: str | Path, device: str = "cpu", precision: Precision = "auto") -> Self:
        return cls.from_bytes(Path(path).read_bytes(), device, precision)

    @classmethod
    def from_bytes(cls, content: bytes, device: str = "cpu", precision: Precision = "auto") -> Self:
        parts = model_file.read(content)
        return cls(parts if device == "cpu" else parts.copy_to(torch.device(device)), precision)

    @property
    def nbytes(self) -> int:
        """At most, roughly: with the copies of its weights that sampling makes, and its benches."""
        return 6 * sum(tensor.nbytes for tensor in self.parts.tensors().values()) + 2**24

    def encode(self, rows: Rows) -> Array:
        """The probabilities of the top hidden layer."""
        return self._alone(self.ask("encode", rows))

    def reconstruct(self, rows: Rows) -> Array:
        return self._alone(self.ask("reconstruct", rows))

    def free_energy(self, rows: Rows) -> Array:
        return self._alone(self.ask("free_energy", rows))

    def classify(self, rows: Rows) -> tuple[list[Label], Array]:
        """Each row's likeliest label, and its probability for each of `transform.classes`."""
        probabilities = self._alone(self.ask("classify", rows))
        return self.likeliest(probabilities), probabilities

    def impute(self, rows: Rows, *, steps: int | None = None, seed: int = 0) -> Array:
        """The rows, with each missing cell's mean, or likeliest category, given the row's other cells."""
        return self._alone(self.ask("impute", rows, steps=steps, seed=seed))

    def sample(self, count: int, **options: Any) -> Array:
        """New rows. The options are those of `order`."""
        return self._alone(self.order(count, **options))

    def likeliest(self, probabilities: Array) -> list[Label]:
        return [self.transform.classes[best] for best in probabilities.argmax(1)]

    def ask(self, call: Question | Literal["impute"], rows: Rows, *, steps: int | None = None, seed: int = 0) -> Order:
        if call == "classify" and not self.transform.classes:
            raise Mismatch("The model was trained without labels, so it cannot classify.")
        units, answerer, transform = to_units(self.transform, rows), self._answerer, self.transform
        if call == "impute":
            steps = _at_least_one("steps", steps) or CHAIN_STEPS
            work = int(np.isnan(units).any(1).sum()) * answerer.chains * self._chain_work(steps)
            run = partial(answerer.impute, steps, seed)
            return Order(object(), steps, work, units, run, partial(filled, transform, rows))
        gaps = bool(np.isnan(units.sum()))
        work = len(units) * 2 * sum(self._weights) * (1 + gaps * SWEEPS)
        kind = (id(self), call) if call == "reconstruct" and answerer.rounds and not gaps else object()
        deliver = partial(from_units, transform) if call == "reconstruct" else np.asarray
        return Order(kind, 1, work, units, partial(answerer.answer, call, gaps), deliver)

    def order(
        self,
        count: int,
        *,
        label: Label | None = None,
        steps: int | None = None,
        seed: int = 0,
        temperature: float = 1.0,
        output: Output | None = None,
        clamp: Any = None,
    ) -> Order:
        """For samples. With no `output`, intensities come as probabilities and other cells as states.

        `clamp` is one row, or record, whose cells every sample keeps. Its missing ones are drawn given those.
        """
        answerer, transform, steps = self._answerer, self.transform, _at_least_one("steps", steps)
        _at_least_one("count", count)
        position = None if label is None else label_position(transform, label)
        if position is not None and not self.network.classes:
            raise Mismatch("Only the model's classifier has learned the labels, so it cannot draw rows of one label.")
        if not TEMPERATURES[0] <= temperature <= TEMPERATURES[1]:
            raise InvalidRequest("temperature: It must be from {:g} to {:g}.".format(*TEMPERATURES))
        if output not in (None, "states", "probabilities"):
            raise InvalidRequest("output: It must be `states` or `probabilities`.")
        undrawn = {None: transform.intensities, "states": 0, "probabilities": transform.units}[output]
        tempering = (temperature != 1) * COPY_WORK * sum(self._weights)
        if clamp is not None:
            steps, units = steps or CHAIN_STEPS, self._clamped_units(clamp)
            copies, work = np.broadcast_to(units, (count, transform.units)), tempering + count * self._chain_work(steps)
            run = partial(answerer.clamp, position, steps, seed, temperature, undrawn)
            return Order(object(), steps, work, copies, run, partial(filled, transform, [clamp]))
        sampler = answerer.sampler
        steps = sampler.usual_steps and (steps or sampler.usual_steps)
        kind = (id(self), steps, temperature, undrawn) if sampler.is_exact else object()
        run = partial(answerer.sample, steps, temperature, undrawn)
        work = tempering + count * (2 * steps * self._weights[-1] + sum(self._weights))
        return Order(kind, steps, work, sampler.tickets(count, position, seed), run, partial(from_units, transform))

    def fill(self, orders: Sequence[Order]) -> list[Array]:
        return finish(self.filling(orders))

    def filling(self, orders: Sequence[Order]) -> Work[list[Array]]:
        """Orders of one kind, in one pass. It yields after each step of each block of rows, and holds no lock."""
        inputs = orders[0].inputs if len(orders) == 1 else np.concatenate([order.inputs for order in orders])
        results, delivered = (yield from orders[0].run(inputs)).cpu().numpy(), []
        for order in orders:
            delivered.append(order.deliver(results[: order.count]))
            results = results[order.count :]
        return delivered

    def _alone(self, order: Order) -> Array:
        return self.fill([order])[0]

    def _clamped_units(self, clamp: Any) -> Array:
        if isinstance(clamp, Mapping) and (unlearned := clamp.keys() & self.transform.other_columns):
            raise Mismatch(f"clamp: Samples have no column {min(unlearned)!r}. To choose their label, give `label`.")
        try:
            return to_units(self.transform, [clamp])
        except (InvalidData, Mismatch) as error:
            raise type(error)(str(error).replace("rows[0]", "clamp").partition(" Send a list of rows")[0]) from None

    def _chain_work(self, steps: int) -> int:
        return steps * sum(self._weights) * (5 if self.network.directed else 2)

    @cached_property
    def _answerer(self) -> Answerer:
        network, _, starts, classifier = self.parts
        return Answerer(network, starts, classifier, self._precision)


def _at_least_one(name: str, value: int | None) -> int | None:
    if value is not None and value < 1:
        raise InvalidRequest(f"{name}: It must be 1 or more.")
    return value
