"""CUDA. A step is bound by kernel launches, so Triton makes each operation one kernel, and a graph replays them all."""

from collections.abc import Callable

import torch
import triton
import triton.language as tl
from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.kernels.statistics import Statistics
from hypnic.engine.noise import Draw, Noise, scramble
from hypnic.engine.optimisers import Momentum, Optimiser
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
        first = span.start
        for size in block.groups:
            room = triton.next_power_of_2(max(size, 2))
            _softmax[(len(into.states),)](*_results(into, draw), first, size, room)
            first += size

    def update_weight(self, weight: Optimiser, statistics: Statistics, rates: Tensor, noise: Noise) -> None:
        if not isinstance(weight, Momentum):
            super().update_weight(weight, statistics, rates, noise)
            return
        inputs, outputs, row_weights, centres = statistics
        factors = inputs, *inputs.stride(), outputs, *outputs.stride(), row_weights, *(centres or (None, None))
        update = weight.value, weight.velocity, rates, *weight.value.shape
        grid = _grid(inputs.shape[1], outputs.shape[1], UPDATE_TILES)
        _update_weight[grid](*factors, len(row_weights), *update, self.products, **UPDATE_TILES)

    def update_bias(
        self, bias: Optimiser, outputs: Tensor, row_weights: Tensor, centre: Tensor | None, rates: Tensor
    ) -> None:
        if not isinstance(bias, Momentum):
            super().update_bias(bias, outputs, row_weights, centre, rates)
            return
        rows, units = outputs.shape
        factors = outputs, *outputs.stride(), row_weights, centre, rows
        grid = (triton.cdiv(units, BIAS_TILES["WIDTH"]),)
        _update_bias[grid](*factors, bias.value, bias.velocity, rates, units, **BIAS_TILES)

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
    gradient: tl.tensor, value: tl.tensor, velocity: tl.tensor, inside: tl.tensor, rates: tl.tensor, decay: tl.tensor
) -> None:
    old = tl.load(value, inside)
    step = tl.load(rates + 1) * tl.load(velocity, inside) + tl.load(rates) * (gradient - decay * old)
    tl.store(velocity, step, inside)
    tl.store(value, old + step, inside)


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


@triton.jit(do_not_specialize=["offset", "first", "size"])
def _softmax(
    probabilities: tl.tensor,
    probabilities_down: tl.tensor,
    KEEP_PROBABILITIES: tl.constexpr,
    states: tl.tensor,
    states_down: tl.tensor,
    counter: tl.tensor,
    offset: tl.tensor,
    first: tl.tensor,
    size: tl.tensor,
    ROOM: tl.constexpr,
) -> None:
    """Activate one of a row's softmax groups."""
    row = tl.program_id(0).to(tl.int64)
    member = tl.arange(0, ROOM)
    group = probabilities + row * probabilities_down + first + member
    present = member < size
    logits = tl.load(group, present, -float("inf"))
    odds = tl.exp(logits - tl.max(logits, 0))
    probability = odds / tl.sum(odds, 0)
    if KEEP_PROBABILITIES:
        tl.store(group, probability, present)
    if counter is not None:
        passed = (tl.cumsum(probability, 0) <= _uniform(counter, offset, row, first.to(tl.int64))) & (member < size - 1)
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
    velocity: tl.tensor,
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
    _ascend(gradient, value + cell, velocity + cell, inside, rates, tl.load(rates + 2))


@triton.jit(do_not_specialize=["rows"])
def _update_bias(
    outputs: tl.tensor,
    down: tl.tensor,
    across: tl.tensor,
    row_weights: tl.tensor,
    centre: tl.tensor,
    rows: tl.tensor,
    value: tl.tensor,
    velocity: tl.tensor,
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
    _ascend(gradient, value + unit, velocity + unit, unit < units, rates, 0.0)
