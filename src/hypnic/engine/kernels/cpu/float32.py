"""Float32 on the CPU: products that skip zeros, and one pass over memory for each of the other parts."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hypnic.engine.kernels.cpu import float32_loops as loops
from hypnic.engine.kernels.cpu import unit_loops, update_loops
from hypnic.engine.kernels.cpu.loop import Call, parts_for
from hypnic.engine.kernels.cpu.program import Program
from hypnic.engine.kernels.cpu.simd import LANES
from hypnic.engine.kernels.cpu.tape import Action, Direct, current_tape, recorded
from hypnic.engine.kernels.cpu.update_loops import BY_ADAM, BY_MOMENTUM, STORE_GRADIENT
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.kernels.statistics import Statistics
from hypnic.engine.noise import Draw, Noise
from hypnic.engine.optimisers import Adam, InBasis, Momentum, Optimiser
from hypnic.engine.rows import RowSet
from hypnic.engine.units.block import Activations, Block
from hypnic.engine.units.connection import Connection
from hypnic.engine.units.softmax import Softmax

SPARSE_DENSITY = 0.35  # with a larger share of non-zero inputs, torch's product wins,
SMALL = 2**17  # unless there are fewer multiplications than this
MOST_BANDS = 4  # into which a sparse product splits the weights

NO_CENTRE = torch.empty(0)
NO_DRAW = Draw(torch.empty(0, dtype=torch.int64), 0)

UNUSED = torch.empty(1, 0)


class Update(NamedTuple):
    """The arguments that `update_loops.UPDATE` lists."""

    rule: int
    value: Tensor
    first: Tensor
    second: Tensor
    powers: Tensor
    rates: Tensor


class Float32Kernels(Kernels):
    name = "cpu-float32"

    @property
    def _tape(self) -> Direct:
        return current_tape.get()

    def gather(self, rows: RowSet, cursor: Tensor, batch: Tensor) -> None:
        low, high = rows.scale
        scale = torch.from_numpy(np.array([low, high - low, *rows.scale.limits], np.float32))
        gather = unit_loops.gather[rows.values.dtype]
        self._tape.play(gather(parts_for(batch.numel()), by_rows(rows.values), rows.indices, cursor, scale, batch))

    def activate_bernoulli(self, inputs: Tensor, connection: Connection, into: Activations, draw: Draw | None) -> None:
        units = by_rows(connection.bias), connection.units.leading_bernoulli, *(draw or NO_DRAW), *into
        weight = connection.weight
        if connection.sparse_inputs:
            parts = parts_for(into.means.numel())
            places = self._tape.scratch("places", parts, len(weight), dtype=torch.uint32)
            self._tape.play(loops.activate_from_sparse(parts, by_rows(inputs), by_rows(weight), places, *units))
        else:
            self._activate(inputs, weight, units)

    def activate_block(self, block: Block, span: slice, into: Activations, draw: Draw | None) -> None:
        if isinstance(block, Softmax):
            edges = torch.from_numpy(np.cumsum([span.start, *block.groups]))
            parts = parts_for(LANES * len(block.groups) * len(into.states))
            keep_means = draw is None or into.means.data_ptr() != into.states.data_ptr()
            self._tape.play(unit_loops.softmax(parts, edges, keep_means, *(draw or NO_DRAW), *into))
            return
        uniform = None
        if draw is not None:
            numbers = self._tape.scratch("uniform", len(into.states), span.stop)
            uniform = self._fill_uniform(draw, numbers)[:, span]
        # As one action, or a tape would hold its temporaries for every step of a chain.
        self._tape.do(partial(block.activate, into.columns(span), uniform))

    def uniform(self, draw: Draw, like: Tensor) -> Tensor:
        return self._fill_uniform(draw, torch.empty(like.shape))

    def update_weight(self, weight: Optimiser, statistics: Statistics, rates: Tensor, noise: Noise) -> None:
        inner = weight.inner if isinstance(weight, InBasis) else weight
        update = self._fused(inner, rates)
        if update is None:
            super().update_weight(weight, statistics, rates, noise)
        elif isinstance(weight, InBasis):
            gradient = self._tape.scratch("stored gradient", *weight.value.shape)
            self._update(statistics, Update(STORE_GRADIENT, weight.value, gradient, UNUSED, UNUSED[0], rates), noise)
            parts = parts_for(weight.value.numel())
            self._tape.play(
                update_loops.step_coefficients(parts, *weight.basis.transposed, gradient, *update),
                update_loops.add_from_basis(parts, *weight.basis.matrix, inner.value, weight.value),
            )
        else:
            self._update(statistics, update, noise)
            return
        self._refresh(weight.value)

    def update_bias(
        self, bias: Optimiser, outputs: Tensor, row_weights: Tensor, centre: Tensor | None, rates: Tensor
    ) -> None:
        update = self._fused(bias, rates)
        if update is None:
            super().update_bias(bias, outputs, row_weights, centre, rates)
            return
        rows = by_rows(outputs), row_weights, NO_CENTRE if centre is None else centre
        self._tape.play(update_loops.update_bias(parts_for(outputs.numel()), *rows, *update))

    def recentre(self, centre: Tensor, units: Tensor, row_weights: Tensor, data_rows: int) -> Tensor:
        units = by_rows(units)
        corrected = torch.empty_like(row_weights)
        parts = parts_for(units.numel() // 4)
        self._tape.play(
            update_loops.move_centre(parts, centre, units[:data_rows], row_weights),
            update_loops.correct_row_weights(parts, centre, units, row_weights, corrected),
        )
        return corrected

    def logits(self, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        logits = torch.empty(len(inputs), len(bias))
        self._activate(inputs, weight, (by_rows(bias), 0, *NO_DRAW, logits, logits))
        return logits

    def bernoulli_errors(self, logits: Tensor, targets: Tensor) -> Tensor:
        log_probabilities = torch.empty(len(logits))
        self._tape.play(
            unit_loops.bernoulli_errors(parts_for(logits.numel()), logits, by_rows(targets), log_probabilities)
        )
        return log_probabilities

    def softplus_sums(self, logits: Tensor, shifts: Tensor) -> Tensor:
        sums = torch.empty(len(logits), len(shifts))
        parts = parts_for(logits.numel() * len(shifts))
        self._tape.play(unit_loops.softplus_sums(parts, by_rows(logits), by_rows(shifts), sums))
        return sums

    def sigmoid_mixture(self, logits: Tensor, shifts: Tensor, probabilities: Tensor) -> Tensor:
        mixture = torch.empty(logits.shape)
        parts = parts_for(logits.numel() * len(shifts))
        self._tape.play(unit_loops.sigmoid_mixture(parts, by_rows(logits), by_rows(shifts), probabilities, mixture))
        return mixture

    def for_reuse(self, weight: Tensor) -> Tensor:
        if weight.is_contiguous():
            return weight
        copy = torch.empty(weight.shape)  # as the sparse product needs it
        self._tape.play(loops.transpose(parts_for(weight.numel()), weight.T, copy))
        return copy

    def repeatable(self, step: Callable[[], None]) -> Callable[[], None]:
        return recorded(step)

    def _fused(self, optimiser: Optimiser, rates: Tensor) -> Update | None:
        """Begin an optimiser's step, and return the rest of it for a loop to do. Return None if no loop can."""
        value = torch.atleast_2d(optimiser.value)
        if isinstance(optimiser, Momentum):
            return Update(BY_MOMENTUM, value, optimiser.velocity.view_as(value), UNUSED, UNUSED[0], rates)
        if isinstance(optimiser, Adam):
            self._tape.play(update_loops.count_adam_step(1, optimiser.powers, rates))
            state = optimiser.mean.view_as(value), optimiser.square.view_as(value), optimiser.powers
            return Update(BY_ADAM, value, *state, rates)
        return None

    def _update(self, statistics: Statistics, update: Update, noise: Noise) -> None:
        """Make a weight matrix's gradient, and do the update with it."""
        inputs, outputs, row_weights, centres = statistics
        input_centre, output_centre = centres or (NO_CENTRE, NO_CENTRE)
        scratch = self._tape.scratch
        errors = scratch("errors", *outputs.shape)
        sums = scratch("sums", 1, outputs.shape[1])
        parts = parts_for(errors.numel())
        self._tape.play(loops.weigh(parts, by_rows(outputs), row_weights, output_centre, errors, sums))

        size = update.value.numel()
        parts = parts_for(size + len(inputs) * size // 64)
        places = scratch("places", parts, len(inputs), dtype=torch.uint32)
        gradient = scratch("gradient", *update.value.shape)
        self._multiply(
            inputs.T,
            errors,
            gradient,
            after=Program(loops.dense_update(parts_for(size), gradient, input_centre, sums, *update)),
            instead=Program(loops.sparse_update(parts, inputs, errors, places, input_centre, sums, *update)),
        )

    def _refresh(self, weight: Tensor) -> None:
        """Bring any copies of the weights up to date."""

    def _fill_uniform(self, draw: Draw, numbers: Tensor) -> Tensor:
        self._tape.play(unit_loops.uniform(parts_for(numbers.numel() // 4), *draw, numbers))
        return numbers

    def _activate(self, inputs: Tensor, weight: Tensor, units: tuple[Tensor | int, ...]) -> None:
        """Multiply, and activate the units, which are given as `unit_loops.ACTIVATION` lists them."""
        scratch = self._tape.scratch
        shape = len(inputs), weight.shape[1]
        work = len(inputs) * weight.numel()
        if work < SMALL:
            weight = self.for_reuse(weight)
        parts = parts_for(work // 64)
        stack = scratch("logits", min(parts, MOST_BANDS), *shape)

        def activate(logits: Tensor) -> Call:
            return loops.activate_stack(parts_for(logits[0].numel()), logits, *units)

        # Each thread keeps to the band of weights that it also updates: fetching the rest from another core's cache
        # at every step costs more than the transpose or the sum.
        if weight.is_contiguous():
            places = scratch("places", parts, len(weight), dtype=torch.uint32)
            sparse = Program(loops.sparse_product(parts, inputs, weight, places, stack), activate(stack))
            self._multiply(inputs, weight, stack[0], after=Program(activate(stack[:1])), instead=sparse)
        else:
            turned = scratch("turned", *shape[::-1])
            self._tape.do(lambda: torch.mm(weight.T, inputs.T, out=turned))
            self._tape.play(loops.transpose(parts_for(turned.numel()), turned, stack[0]), activate(stack[:1]))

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
