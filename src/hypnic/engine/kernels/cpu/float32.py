"""Float32 on the CPU: products that skip zeros, and one pass over memory for each of the other parts."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from hypnic.engine.kernels.cpu import float32_loops as loops
from hypnic.engine.kernels.cpu import unit_loops
from hypnic.engine.kernels.cpu.loop import Call, parts_for
from hypnic.engine.kernels.cpu.program import Program
from hypnic.engine.kernels.cpu.simd import LANES
from hypnic.engine.kernels.cpu.tape import Action, Direct, Tape
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Draw, Noise
from hypnic.engine.rows import Rows
from hypnic.engine.units import Connection, Firing, Parameter, Statistics

SPARSE_DENSITY = 0.35  # with a larger share of non-zero inputs, torch's product wins,
SMALL = 2**17  # unless there are fewer multiplications than this
MOST_BANDS = 4  # into which a sparse product splits the weights

NO_CENTRE = torch.empty(0)
NO_DRAW = Draw(torch.empty(0, dtype=torch.int64), 0)


class Float32Kernels(Kernels):
    name = "cpu-float32"

    def __init__(self) -> None:
        self._tape = Direct()

    def gather(self, rows: Rows, cursor: Tensor, batch: Tensor) -> None:
        low, high = rows.scale
        scale = torch.from_numpy(np.array([low, high - low, *rows.scale.limits], np.float32))
        gather = unit_loops.gather[rows.values.dtype]
        self._tape.play(gather(parts_for(batch.numel()), by_rows(rows.values), rows.members, cursor, scale, batch))

    def fire_logistic(self, firing: Firing, inputs: Tensor, connection: Connection, draw: Draw | None) -> None:
        units = by_rows(connection.bias), connection.logistic, *(draw or NO_DRAW), *firing
        self._fire(inputs, connection.weight, units)

    def choose(self, firing: Firing, connection: Connection, draw: Draw | None) -> None:
        edges = torch.from_numpy(np.cumsum([connection.gaussian.stop, *connection.groups]))
        parts = parts_for(LANES * len(connection.groups) * len(firing.states))
        self._tape.play(unit_loops.choose(parts, edges, *(draw or NO_DRAW), *firing))

    def uniform(self, draw: Draw, like: Tensor) -> Tensor:
        numbers = torch.empty(like.shape)
        self._tape.play(unit_loops.uniform(parts_for(numbers.numel() // 4), *draw, numbers))
        return numbers

    def learn(self, weight: Parameter, statistics: Statistics, rates: Tensor, noise: Noise) -> None:
        inputs, outputs, shares, centres = statistics
        input_centre, output_centre = centres or (NO_CENTRE, NO_CENTRE)
        scratch = self._tape.scratch
        errors = scratch("errors", *outputs.shape)
        sums = scratch("sums", 1, outputs.shape[1])
        self._tape.play(loops.weigh(parts_for(errors.numel()), by_rows(outputs), shares, output_centre, errors, sums))

        size = weight.value.numel()
        parts = parts_for(size + len(inputs) * size // 64)
        update = input_centre, sums, *weight, rates
        places = scratch("places", parts, len(inputs), dtype=torch.uint32)
        gradient = scratch("gradient", *weight.value.shape)
        self._multiply(
            inputs.T,
            errors,
            gradient,
            after=Program(loops.dense_learn(parts_for(size), gradient, *update)),
            instead=Program(loops.sparse_learn(parts, inputs, errors, places, *update)),
        )

    def learn_bias(
        self, bias: Parameter, outputs: Tensor, shares: Tensor, centre: Tensor | None, rates: Tensor
    ) -> None:
        rows = by_rows(outputs), shares, NO_CENTRE if centre is None else centre
        parts = parts_for(outputs.numel())
        self._tape.play(unit_loops.learn_bias(parts, *rows, bias.value[None], bias.velocity[None], rates))

    def recentre(self, centre: Tensor, units: Tensor, shares: Tensor, data_rows: int) -> Tensor:
        units = by_rows(units)
        corrected = torch.empty_like(shares)
        parts = parts_for(units.numel() // 4)
        self._tape.play(
            unit_loops.move_centre(parts, centre, units[:data_rows], shares),
            unit_loops.correct_shares(parts, centre, units, shares, corrected),
        )
        return corrected

    def totals(self, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        totals = torch.empty(len(inputs), len(bias))
        self._fire(inputs, weight, (by_rows(bias), 0, *NO_DRAW, totals, totals))
        return totals

    def compare(self, totals: Tensor, targets: Tensor) -> Tensor:
        log_probabilities = torch.empty(len(totals))
        self._tape.play(unit_loops.compare(parts_for(totals.numel()), totals, by_rows(targets), log_probabilities))
        return log_probabilities

    def softplus_sums(self, totals: Tensor, shifts: Tensor) -> Tensor:
        sums = torch.empty(len(totals), len(shifts))
        parts = parts_for(totals.numel() * len(shifts))
        self._tape.play(unit_loops.softplus_sums(parts, by_rows(totals), by_rows(shifts), sums))
        return sums

    def sigmoid_mixture(self, totals: Tensor, shifts: Tensor, shares: Tensor) -> Tensor:
        mixture = torch.empty(totals.shape)
        parts = parts_for(totals.numel() * len(shifts))
        self._tape.play(unit_loops.sigmoid_mixture(parts, by_rows(totals), by_rows(shifts), shares, mixture))
        return mixture

    def for_reuse(self, weight: Tensor) -> Tensor:
        if weight.is_contiguous():
            return weight
        copy = torch.empty(weight.shape)  # as the sparse product needs it
        self._tape.play(loops.transpose(parts_for(weight.numel()), weight.T, copy))
        return copy

    def repeatable(self, step: Callable[[], None]) -> Callable[[], None]:
        tape: Tape | None = None
        calls = 0

        def replay() -> None:
            nonlocal tape, calls
            calls += 1
            if tape:
                tape.replay()
            elif calls == 1:
                step()  # not recorded, since it makes what later steps only use
            else:
                recording = Tape()
                self._tape = recording
                try:
                    with recording:
                        step()
                finally:
                    self._tape = Direct()
                tape = recording

        return replay

    def _fire(self, inputs: Tensor, weight: Tensor, units: tuple[Tensor | int, ...]) -> None:
        """Multiply, and activate the units, which are given as `unit_loops.FIRING` lists them."""
        scratch = self._tape.scratch
        shape = len(inputs), weight.shape[1]
        work = len(inputs) * weight.numel()
        if work < SMALL:
            weight = self.for_reuse(weight)
        parts = parts_for(work // 64)
        stack = scratch("totals", min(parts, MOST_BANDS), *shape)

        def fire(totals: Tensor) -> Call:
            return loops.fire(parts_for(totals[0].numel()), totals, *units)

        # Each thread keeps to the band of weights that it also updates: fetching the rest from another core's cache
        # at every step costs more than the transpose or the sum.
        if weight.is_contiguous():
            places = scratch("places", parts, len(weight), dtype=torch.uint32)
            sparse = Program(loops.sparse_product(parts, inputs, weight, places, stack), fire(stack))
            self._multiply(inputs, weight, stack[0], after=Program(fire(stack[:1])), instead=sparse)
        else:
            turned = scratch("turned", *shape[::-1])
            self._tape.do(lambda: torch.mm(weight.T, inputs.T, out=turned))
            self._tape.play(loops.transpose(parts_for(turned.numel()), turned, stack[0]), fire(stack[:1]))

    def _multiply(self, left: Tensor, right: Tensor, out: Tensor, *, after: Action, instead: Program) -> None:
        """Run torch's product and then `after`, or else the sparse program `instead`.

        The choice is made at each replay, as a resumed run would make it.
        """
        cells = left.numpy()

        def multiply() -> None:
            if loops.density(cells) < SPARSE_DENSITY:
                instead()
            else:
                torch.mm(left, right, out=out)
                after()

        self._tape.do(instead if left.numel() * right.shape[1] < SMALL else multiply)


def by_rows(tensor: Tensor) -> Tensor:
    """Return the tensor with its last axis contiguous, as vectors need it."""
    return tensor if tensor.stride(-1) == 1 else tensor.contiguous()
