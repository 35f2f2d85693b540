"""Float32 on CUDA. A step is bound by kernel launches, so Triton fuses the small ones and a graph replays the rest."""

from collections.abc import Callable

import torch
import triton
import triton.language as tl
from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Draw, scramble
from hypnic.engine.units import Connection, Firing, Parameter

BLOCK = 512

_scramble = triton.jit(scramble)


class CudaKernels(Kernels):
    name = "cuda-float32"

    def activate(self, totals: Tensor, connection: Connection, draw: Draw | None) -> Firing:
        rows, units = totals.shape
        states = torch.empty_like(totals) if draw else totals
        counter, offset = draw or (None, 0)
        blocks = triton.cdiv(units - connection.softmax, BLOCK) + bool(connection.softmax)
        group_block = triton.next_power_of_2(max(connection.softmax, 2))
        _activate[rows, blocks](
            totals, connection.bias, states, counter, offset, units, connection.softmax, BLOCK, group_block
        )
        return Firing(totals, states)

    def ascend(self, parameter: Parameter, gradient: Tensor, rates: Tensor) -> None:
        size = gradient.numel()
        _ascend[(triton.cdiv(size, BLOCK),)](
            parameter.value, parameter.velocity, gradient, rates, size, parameter.decays, BLOCK
        )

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


@triton.jit
def _uniform(counter: tl.tensor, offset: tl.tensor, row: tl.tensor, column: tl.tensor) -> tl.tensor:
    row_key = _scramble(_scramble(tl.load(counter), offset.to(tl.int64)), row)
    return (_scramble(row_key, column.to(tl.int64)) >> 8).to(tl.float32) * 2.0**-24


@triton.jit(do_not_specialize=["offset", "units", "softmax"])
def _activate(
    totals: tl.tensor,
    bias: tl.tensor,
    states: tl.tensor,
    counter: tl.tensor,
    offset: tl.tensor,
    units: tl.tensor,
    softmax: tl.tensor,
    BLOCK: tl.constexpr,
    GROUP_BLOCK: tl.constexpr,
) -> None:
    """One program for each block of a row's logistic units, and one more for its softmax group."""
    row = tl.program_id(0).to(tl.int64)
    start = tl.program_id(1) * BLOCK
    first = units - softmax
    if start < first:
        column = start + tl.arange(0, BLOCK)
        inside = column < first
        cell = row * units + column
        probability = tl.sigmoid(tl.load(totals + cell, inside) + tl.load(bias + column, inside))
        tl.store(totals + cell, probability, inside)
        if counter is not None:
            tl.store(states + cell, (_uniform(counter, offset, row, column) < probability).to(tl.float32), inside)
    else:
        member = tl.arange(0, GROUP_BLOCK)
        present = member < softmax
        place = row * units + first + member
        total = tl.load(totals + place, present, -float("inf")) + tl.load(bias + first + member, present, 0.0)
        odds = tl.exp(total - tl.max(total, 0))
        share = odds / tl.sum(odds, 0)
        tl.store(totals + place, share, present)
        if counter is not None:
            passed = (tl.cumsum(share, 0) <= _uniform(counter, offset, row, first)) & (member < softmax - 1)
            tl.store(states + place, (member == tl.sum(passed.to(tl.int32), 0)).to(tl.float32), present)


@triton.jit(do_not_specialize=["size"])
def _ascend(
    value: tl.tensor,
    velocity: tl.tensor,
    gradient: tl.tensor,
    rates: tl.tensor,
    size: tl.tensor,
    DECAYS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    cell = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = cell < size
    old = tl.load(value + cell, inside)
    slope = tl.load(gradient + cell, inside)
    if DECAYS:
        slope -= tl.load(rates + 2) * old
    step = tl.load(rates + 1) * tl.load(velocity + cell, inside) + tl.load(rates) * slope
    tl.store(velocity + cell, step, inside)
    tl.store(value + cell, old + step, inside)
