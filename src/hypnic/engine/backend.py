"""Choosing the kernels for a device."""

import re
import warnings
from functools import cache
from typing import Literal

import torch
from torch import Tensor

from hypnic.engine.dbn import DBN
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.network import Network
from hypnic.engine.recipe import Recipe, Schedule
from hypnic.engine.rows import Rows
from hypnic.engine.stages.dbn import up_down
from hypnic.engine.training import Training

Precision = Literal["auto", "float32"]

TOLERANCE = 0.2  # of the size of an update. Rounding changes a few samples; a wrong product or stale state, most
WORTH_ROUNDING = 2**16  # weights


def kernels_for(device: torch.device, precision: Precision = "float32") -> Kernels:
    """The fastest kernels that train as the plain ones do. With `auto`, training steps may round their products."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return _fastest(device, precision)()


def serving_kernels(network: Network, precision: Precision = "auto") -> Kernels:
    """With `auto` they round their products, if they can and the network is large enough to gain by it."""
    if network.device.type == "cuda":
        return Kernels()  # a graph's capture would fail while another thread serves, and Triton's noise has one counter
    gains = sum(layer.weight.numel() for layer in network.layers) >= WORTH_ROUNDING
    return kernels_for(network.device, precision if gains and network.layers[0].precision is None else "float32")


def is_out_of_memory(error: Exception) -> bool:
    # Only torch's own CUDA allocator has an exception for it. The driver, cuBLAS and the CPU's allocator just say so.
    return isinstance(error, MemoryError) or bool(re.search("out of memory|ALLOC_FAILED|can't allocate", str(error)))


@cache
def _fastest(device: torch.device, precision: Precision) -> type[Kernels]:
    expected = _trial(Kernels(), device)
    for candidate in (_rounding, _float32) if precision == "auto" else (_float32,):
        try:
            if kind := candidate(device):
                _compare(_trial(kind(), device), expected)
                return kind
        except Exception as error:  # compilers fail in many ways: Triton most often for want of a C compiler
            if isinstance(error, torch.AcceleratorError) or is_out_of_memory(error):
                raise  # which says nothing about the kernels
            warnings.warn(f"Fast kernels fail on {device}, so it trains slowly: {error}", RuntimeWarning, stacklevel=3)
    return Kernels


# The imports are late because each back end needs a compiler, or an instruction, that other machines may not have.


def _rounding(device: torch.device) -> type[Kernels] | None:
    if device.type == "cuda":
        from hypnic.engine.kernels.cuda import Tf32Kernels

        return Tf32Kernels

    from hypnic.engine.kernels.cpu.simd import DOT_LANES

    if not DOT_LANES:
        return None
    from hypnic.engine.kernels.cpu.int8 import Int8Kernels

    return Int8Kernels


def _float32(device: torch.device) -> type[Kernels]:
    if device.type == "cuda":
        from hypnic.engine.kernels.cuda import CudaKernels

        return CudaKernels

    from hypnic.engine.kernels.cpu.float32 import Float32Kernels

    return Float32Kernels


def _trial(kernels: Kernels, device: torch.device) -> dict[str, Tensor]:
    """The change in each parameter over a few steps that use every kernel, and replay it at two paces."""
    values = torch.rand(64, 70, generator=torch.Generator().manual_seed(0))
    rows = Rows.of(values.to(device), torch.arange(64, device=device) % 3)
    network = DBN.random(70, [9, 8], 3, 0, device)
    for layer in network.layers:
        layer.weight.mul_(10)
    rate, steps = Schedule({1: 0.1, 2: 0.3}), Schedule({1: 2})
    recipe = Recipe(2, 32, rate, rate, rate, steps, persistent=True, centering=True, seed=0)
    training = Training(up_down(network, kernels), recipe, rows)
    while not training.finished:
        training.step()
    return {name: training.network.tensors()[name] - start for name, start in network.untied().tensors().items()}


def _compare(updates: dict[str, Tensor], expected: dict[str, Tensor]) -> None:
    for name, update in expected.items():
        if not (distance := (updates[name] - update).norm() / update.norm()) < TOLERANCE:
            raise ArithmeticError(f"their update of {name} is {distance:.0%} off that of plain torch.")
