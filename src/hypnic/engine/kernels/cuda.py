"""CUDA. A step is bound by kernel launches, so Triton makes each operation one kernel, and a graph replays them all."""

from collections.abc import Callable
from functools import cache
from itertools import accumulate

import torch
import triton
import triton.language as tl
from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.kernels.statistics import Statistics
from hypnic.engine.noise import Draw, Noise, scramble
from hypnic.engine.optimisers import EPSILON, SQUARE_DECAY, Adam, Momentum, Optimiser
from hypnic.engine.rows import RowSet
from hypnic.engine.units.block import Activations, Block
from hypnic.engine.units.connection import Connection
from hypnic.engine.units.softmax import Softmax

LINE = 512
MANY_CELLS = 2**19  # in a result. With fewer, only small tiles give every multiprocessor work
SMALL_TILES = {"HEIGHT": 16, "WIDTH": 32, "DEPTH": 128}
LARGE_TILES = {"HEIGHT": 64, "WIDTH": 64, "DEPTH": 32}
UPDATE_TILES = {"HEIGHT": 64, "WIDTH": 64, "DEPTH": 32}
BIAS_TILES = {"HEIGHT": 256, "WIDTH": 16}

_scramble = triton.jit(scramble)
_SQUARE_DECAY = tl.constexpr(SQUARE_DECAY)
_EPSILON = tl.constexpr(EPSILON)


class CudaKernels(Kernels):
    """Noise must have one counter for all rows."""

    name = "cuda-float32"
    products = "tf32x3"  # three passes through the tensor cores, which give float32's precision

    def gather(self, rows: RowSet, cursor: Tensor, batch: Tensor) -> None:
        count, columns = batch.shape
        low, high = map(float, rows.scale)
        source = rows.values, *rows.values.stride(), rows.indices, cursor
        _gather[count, triton.cdiv(columns, LINE)](*source, batch, columns, low, high - low, *rows.scale.limits, LINE)

    def activate_bernoulli(self, inputs: Tensor, connection: Connection, into: Activations, draw: Draw | None) -> None:
        weight, bias, units, _ = connection
        rows = len(inputs)
        factors = inputs, *inputs.stride(), weight, *weight.stride(), bias, rows, *weight.shape
        tiles = LARGE_TILES if rows * units.size >= MANY_CELLS else SMALL_TILES
        grid = _grid(rows, units.size, tiles)
        _activate[grid](*factors, *_results(into, draw), units.leading_bernoulli, self.products, **tiles)

    def activate_block(self, block: Block, span: slice, into: Activations, draw: Draw | None) -> None:
        if not isinstance(block, Softmax):
            super().activate_block(block, span, into, draw)
            return
        edges = _group_edges(span.start, block.groups, into.states.device)
        room = triton.next_power_of_2(max(*block.groups, 2))
        grid = (len(into.states) * len(block.groups),)
        _softmax[grid](*_results(into, draw), edges, len(block.groups), room, num_warps=1 if room <= 256 else 4)

    def update_weight(self, weight: Optimiser, statistics: Statistics, rates: Tensor, noise: Noise) -> None:
        state = _fused(weight, rates)
        if state is None:
            super().update_weight(weight, statistics, rates, noise)
            return
        inputs, outputs, row_weights, centres = statistics
        factors = inputs, *inputs.stride(), outputs, *outputs.stride(), row_weights, *(centres or (None, None))
        update = weight.value, *state, rates, *weight.value.shape
        grid = _grid(inputs.shape[1], outputs.shape[1], UPDATE_TILES)
        _update_weight[grid](*factors, len(row_weights), *update, self.products, **UPDATE_TILES)

    def update_bias(
        self, bias: Optimiser, outputs: Tensor, row_weights: Tensor, centre: Tensor | None, rates: Tensor
    ) -> None:
        state = _fused(bias, rates)
        if state is None:
            super().update_bias(bias, outputs, row_weights, centre, rates)
            return
        rows, units = outputs.shape
        factors = outputs, *outputs.stride(), row_weights, centre, rows
        grid = (triton.cdiv(units, BIAS_TILES["WIDTH"]),)
        _update_bias[grid](*factors, bias.value, *state, rates, units, **BIAS_TILES)

    def repeatable(self, step: Callable[[], None]) -> Callable[[], None]:
        graph: torch.cuda.CUDAGraph | None = None

        def replay() -> None:
            nonlocal graph
            if graph:
                graph.replay()
                return
            step()  # The first call runs for real, and compiles what the capture needs. A capture runs nothing.
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                step()

        return replay


class Tf32Kernels(CudaKernels):
    """Training steps whose products keep ten bits of each factor."""

    name = "cuda-tf32"
    products = "tf32"

    @property
    def exact(self) -> CudaKernels:
        return CudaKernels()


def _fused(optimiser: Optimiser, rates: Tensor) -> tuple[Tensor | None, ...] | None:
    """Begin an optimiser's step, and return the state with which `_ascend` ends it. Return None if it cannot."""
    if isinstance(optimiser, Momentum):
        return optimiser.velocity, None, None
    if isinstance(optimiser, Adam):
        optimiser.count_step(rates)
        return optimiser.mean, optimiser.square, optimiser.powers
    return None


@cache  # a graph's capture cannot copy from the host, and the graph goes on reading the tensor
def _group_edges(first: int, groups: tuple[int, ...], device: torch.device) -> Tensor:
    return torch.tensor(list(accumulate(groups, initial=first)), device=device)


def _results(into: Activations, draw: Draw | None) -> tuple[object, ...]:
    """Return the arguments by which a kernel stores means, and draws states."""
    probabilities, states = into
    counter, offset = draw or (None, 0)
    keep = draw is None or probabilities.data_ptr() != states.data_ptr()
    return probabilities, probabilities.stride(0), keep, states, states.stride(0), counter, offset


def _grid(rows: int, columns: int, tiles: dict[str, int]) -> tuple[int, int]:
    return triton.cdiv(rows, tiles["HEIGHT"]), triton.cdiv(columns, tiles["WIDTH"])


@triton.jit
def _span(axis: tl.constexpr, SIZE: tl.constexpr) -> tl.tensor:
    return tl.program_id(axis).to(tl.int64) * SIZE + tl.arange(0, SIZE)


@triton.jit
def _tile(
    matrix: tl.tensor,
    down: tl.tensor,
    across: tl.tensor,
    row: tl.tensor,
    column: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
) -> tl.tensor:
    """Load a tile, with zeros outside the matrix. `down` and `across` are its strides."""
    inside = (row[:, None] < rows) & (column[None, :] < columns)
    return tl.load(matrix + row[:, None] * down + column[None, :] * across, inside, 0.0)


@triton.jit
def _uniform(counter: tl.tensor, offset: tl.tensor, row: tl.tensor, column: tl.tensor) -> tl.tensor:
    row_key = _scramble(_scramble(tl.load(counter), offset.to(tl.int64)), row)
    return (_scramble(row_key, column) >> 8).to(tl.float32) * 2.0**-24


@triton.jit
def _ascend(
    gradient: tl.tensor,
    cell: tl.tensor,
    inside: tl.tensor,
    value: tl.tensor,
    first: tl.tensor,
    second: tl.tensor,
    powers: tl.tensor,
    rates: tl.tensor,
    decay: tl.tensor,
) -> None:
    """Move some cells of a parameter: by Adam if there is a `second` matrix of state, and otherwise by momentum."""
    rate = tl.load(rates)
    momentum = tl.load(rates + 1)
    old = tl.load(value + cell, inside)
    gradient -= decay * old
    if second is None:
        step = momentum * tl.load(first + cell, inside) + rate * gradient
        tl.store(first + cell, step, inside)
    else:
        mean = momentum * tl.load(first + cell, inside) + (1 - momentum) * gradient
        square = _SQUARE_DECAY * tl.load(second + cell, inside) + (1 - _SQUARE_DECAY) * gradient * gradient
        tl.store(first + cell, mean, inside)
        tl.store(second + cell, square, inside)
        scale = tl.sqrt(square / (1 - tl.load(powers + 1))) + _EPSILON
        step = rate / (1 - tl.load(powers)) * mean / scale
    tl.store(value + cell, old + step, inside)


@triton.jit
def _gather(
    values: tl.tensor,
    down: tl.tensor,
    across: tl.tensor,
    indices: tl.tensor,
    cursor: tl.tensor,
    batch: tl.tensor,
    columns: tl.tensor,
    low: tl.tensor,
    span: tl.tensor,
    floor: tl.tensor,
    ceiling: tl.tensor,
    LINE: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    column = _span(1, LINE)
    raw = tl.load(values + tl.load(indices + tl.load(cursor) + row) * down + column * across, column < columns)
    unit = tl.div_rn(raw.to(tl.float32) - low, span)
    unit = tl.where(unit < floor, floor, tl.where(unit > ceiling, ceiling, unit))  # which lets NaN through
    tl.store(batch + row * columns + column, unit, column < columns)


# A layer's sizes and strides are constants, so that the compiler knows how wide a load may be.
@triton.jit(do_not_specialize=["rows", "offset", "first"])
def _activate(
    inputs: tl.tensor,
    INPUTS_DOWN: tl.constexpr,
    INPUTS_ACROSS: tl.constexpr,
    weight: tl.tensor,
    WEIGHT_DOWN: tl.constexpr,
    WEIGHT_ACROSS: tl.constexpr,
    bias: tl.tensor,
    rows: tl.tensor,
    INPUTS: tl.constexpr,
    UNITS: tl.constexpr,
    probabilities: tl.tensor,
    probabilities_down: tl.tensor,
    KEEP_PROBABILITIES: tl.constexpr,
    states: tl.tensor,
    states_down: tl.tensor,
    counter: tl.tensor,
    offset: tl.tensor,
    first: tl.tensor,
    PRODUCTS: tl.constexpr,
    HEIGHT: tl.constexpr,
    WIDTH: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Multiply, and activate the Bernoulli units. Those from `first` on keep their logits."""
    row = _span(0, HEIGHT)
    unit = _span(1, WIDTH)
    logits = tl.zeros((HEIGHT, WIDTH), tl.float32)
    for start in range(0, INPUTS, DEPTH):
        source = start + tl.arange(0, DEPTH).to(tl.int64)
        left = _tile(inputs, INPUTS_DOWN, INPUTS_ACROSS, row, source, rows, INPUTS)
        right = _tile(weight, WEIGHT_DOWN, WEIGHT_ACROSS, source, unit, INPUTS, UNITS)
        logits = tl.dot(left, right, logits, input_precision=PRODUCTS)
    logits += tl.load(bias + unit, unit < UNITS)[None, :]

    row = row[:, None]
    unit = unit[None, :]
    probability = tl.sigmoid(logits)
    inside = (row < rows) & (unit < UNITS)
    kept = inside if KEEP_PROBABILITIES else inside & (unit >= first)
    tl.store(probabilities + row * probabilities_down + unit, tl.where(unit < first, probability, logits), kept)
    if counter is not None:
        state = _uniform(counter, offset, row, unit) < probability
        tl.store(states + row * states_down + unit, state.to(tl.float32), inside & (unit < first))


@triton.jit(do_not_specialize=["offset", "groups"])
def _softmax(
    probabilities: tl.tensor,
    probabilities_down: tl.tensor,
    KEEP_PROBABILITIES: tl.constexpr,
    states: tl.tensor,
    states_down: tl.tensor,
    counter: tl.tensor,
    offset: tl.tensor,
    edges: tl.tensor,
    groups: tl.tensor,
    ROOM: tl.constexpr,
) -> None:
    """Activate one of a row's softmax groups."""
    row = tl.program_id(0).to(tl.int64) // groups
    edge = edges + tl.program_id(0) % groups
    first = tl.load(edge)
    size = tl.load(edge + 1) - first
    member = tl.arange(0, ROOM)
    group = probabilities + row * probabilities_down + first + member
    present = member < size
    logits = tl.load(group, present, -float("inf"))
    odds = tl.exp(logits - tl.max(logits, 0))
    probability = odds / tl.sum(odds, 0)
    if KEEP_PROBABILITIES:
        tl.store(group, probability, present)
    if counter is not None:
        passed = (tl.cumsum(probability, 0) <= _uniform(counter, offset, row, first)) & (member < size - 1)
        chosen = member == tl.sum(passed.to(tl.int32), 0)
        tl.store(states + row * states_down + first + member, chosen.to(tl.float32), present)


@triton.jit(do_not_specialize=["rows"])
def _update_weight(
    inputs: tl.tensor,
    INPUTS_DOWN: tl.constexpr,
    INPUTS_ACROSS: tl.constexpr,
    outputs: tl.tensor,
    OUTPUTS_DOWN: tl.constexpr,
    OUTPUTS_ACROSS: tl.constexpr,
    row_weights: tl.tensor,
    input_centre: tl.tensor,
    output_centre: tl.tensor,
    rows: tl.tensor,
    value: tl.tensor,
    first: tl.tensor,
    second: tl.tensor,
    powers: tl.tensor,
    rates: tl.tensor,
    INPUTS: tl.constexpr,
    UNITS: tl.constexpr,
    PRODUCTS: tl.constexpr,
    HEIGHT: tl.constexpr,
    WIDTH: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    source = _span(0, HEIGHT)
    unit = _span(1, WIDTH)
    gradient = tl.zeros((HEIGHT, WIDTH), tl.float32)
    for start in range(0, rows, DEPTH):
        row = start + tl.arange(0, DEPTH).to(tl.int64)
        left = _tile(inputs, INPUTS_ACROSS, INPUTS_DOWN, source, row, INPUTS, rows)
        right = _tile(outputs, OUTPUTS_DOWN, OUTPUTS_ACROSS, row, unit, rows, UNITS)
        if input_centre is not None:
            left -= tl.load(input_centre + source, source < INPUTS, 0.0)[:, None]
            right -= tl.load(output_centre + unit, unit < UNITS, 0.0)[None, :]
        right *= tl.load(row_weights + row, row < rows, 0.0)[:, None]
        gradient = tl.dot(left, right, gradient, input_precision=PRODUCTS)
    cell = source[:, None] * UNITS + unit[None, :]
    inside = (source[:, None] < INPUTS) & (unit[None, :] < UNITS)
    _ascend(gradient, cell, inside, value, first, second, powers, rates, tl.load(rates + 2))


@triton.jit(do_not_specialize=["rows"])
def _update_bias(
    outputs: tl.tensor,
    down: tl.tensor,
    across: tl.tensor,
    row_weights: tl.tensor,
    centre: tl.tensor,
    rows: tl.tensor,
    value: tl.tensor,
    first: tl.tensor,
    second: tl.tensor,
    powers: tl.tensor,
    rates: tl.tensor,
    units: tl.tensor,
    HEIGHT: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    unit = _span(0, WIDTH)
    gradient = tl.zeros((WIDTH,), tl.float32)
    for start in range(0, rows, HEIGHT):
        row = start + tl.arange(0, HEIGHT).to(tl.int64)
        terms = _tile(outputs, down, across, row, unit, rows, units)
        if centre is not None:
            terms -= tl.load(centre + unit, unit < units, 0.0)[None, :]
        gradient += tl.sum(terms * tl.load(row_weights + row, row < rows, 0.0)[:, None], 0)
    _ascend(gradient, unit, unit < units, value, first, second, powers, rates, 0.0)
