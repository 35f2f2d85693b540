"""Choosing the kernels for a device, and checking them against plain torch before they are trusted."""

import re
import warnings
from functools import cache
from typing import Literal

import torch
from torch import Tensor

from hypnic.engine.families.architecture import Architecture
from hypnic.engine.families.dbn import DBN
from hypnic.engine.families.network import Network
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.rows import RowSet
from hypnic.engine.training.recipe import Recipe, Schedule
from hypnic.engine.training.run import Training
from hypnic.engine.training.stages.dbn import up_down
from hypnic.engine.units.bernoulli import Bernoulli
from hypnic.engine.units.block import Activations
from hypnic.engine.units.connection import Connection
from hypnic.engine.units.gaussian import Gaussian
from hypnic.engine.units.softmax import Softmax
from hypnic.engine.units.units import Units

Precision = Literal["auto", "float32"]

UPDATE_TOLERANCE = 0.2  # of an update's size. Rounding changes a few samples; a wrong product or stale state, most
ACTIVATION_TOLERANCE = 0.02  # in any one probability or mean
DRAW_TOLERANCE = 0.005  # the share of drawn states that may differ: those that rounding tips over
WORTH_ROUNDING = 2**16  # weights


def kernels_for(device: torch.device, precision: Precision = "float32") -> Kernels:
    """Return the fastest kernels that agree with the plain ones. With `auto`, they may round their products."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return _fastest(device, precision)()


def serving_kernels(network: Network, precision: Precision = "auto") -> Kernels:
    """Return the kernels for calls on a network. They round only if it is large enough to gain by that."""
    if network.device.type == "cuda":
        return Kernels()  # a graph's capture would fail while another thread serves, and Triton's noise has one counter
    is_large = sum(network.weight_counts) >= WORTH_ROUNDING
    return kernels_for(network.device, precision if is_large and network.is_bounded else "float32")


def is_out_of_memory(error: Exception) -> bool:
    # Only torch's own CUDA allocator has an exception for it. The driver, cuBLAS and the CPU's allocator just say so.
    return isinstance(error, MemoryError) or bool(re.search("out of memory|ALLOC_FAILED|can't allocate", str(error)))


@cache
def _fastest(device: torch.device, precision: Precision) -> type[Kernels]:
    candidates = (_rounding, _float32) if precision == "auto" else (_float32,)
    for candidate in candidates:
        try:
            kind = candidate(device)
            if kind is not None:
                _check_activations(kind(), device)
                _check_activations(kind().finer, device)
                _check_updates(kind(), device)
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

    from hypnic.engine.kernels.cpu.instructions import HAS_AVX2

    if not HAS_AVX2:
        return None
    from hypnic.engine.kernels.cpu.int8 import Int8Kernels

    return Int8Kernels


def _float32(device: torch.device) -> type[Kernels]:
    if device.type == "cuda":
        from hypnic.engine.kernels.cuda import CudaKernels

        return CudaKernels

    from hypnic.engine.kernels.cpu.float32 import Float32Kernels

    return Float32Kernels


def _check_activations(kernels: Kernels, device: torch.device) -> None:
    expected = _trial_activations(Kernels(), device)
    actual = _trial_activations(kernels, device)
    distance = (actual.means - expected.means).abs().max()
    if not distance < ACTIVATION_TOLERANCE:  # written so that NaN fails too
        raise ArithmeticError(f"an activation of theirs is {distance:.2f} off that of plain torch.")
    agree = (actual.states - expected.states).abs() < ACTIVATION_TOLERANCE
    differing = 1 - agree.float().mean()
    if differing > DRAW_TOLERANCE:
        raise ArithmeticError(f"{differing:.0%} of their draws differ from those of plain torch.")


def _trial_activations(kernels: Kernels, device: torch.device) -> Activations:
    """Sample 70 Bernoulli units, 20 Gaussian ones and three softmax groups, from grey rows and from binary ones."""
    generator = torch.Generator().manual_seed(0)
    inputs = torch.rand(64, 70, generator=generator)
    inputs[32:].round_()
    weight = torch.randn(70, 120, generator=generator) / 10
    bias = torch.randn(120, generator=generator) * 2
    precision = torch.full([20], 2.0, device=device)
    units = Units((Bernoulli(70), Gaussian(20, precision), Softmax(30, (3, 7, 20))))
    connection = Connection(weight.to(device), bias.to(device), units)
    return kernels.activate(inputs.to(device), connection, Noise(0, device))


def _check_updates(kernels: Kernels, device: torch.device) -> None:
    actual = _trial_updates(kernels, device)
    for name, expected in _trial_updates(Kernels(), device).items():
        distance = (actual[name] - expected).norm() / expected.norm()
        if not distance < UPDATE_TOLERANCE:
            raise ArithmeticError(f"their update of {name} is {distance:.0%} off that of plain torch.")


def _trial_updates(kernels: Kernels, device: torch.device) -> dict[str, Tensor]:
    """Return the change in each parameter over a few steps that use every kernel, and are replayed at two rates."""
    values = torch.rand(64, 70, generator=torch.Generator().manual_seed(0))
    rows = RowSet.of(values.to(device), torch.arange(64, device=device) % 3)
    network = DBN.random(Architecture.binary(70, [9, 8], 3), 0, device)
    for layer in network.layers:
        layer.weight.mul_(10)
    rate = Schedule({1: 0.1, 2: 0.3})
    steps = Schedule({1: 2})
    recipe = Recipe(2, 32, rate, rate, rate, steps, persistent=True, centering=True, seed=0)
    training = Training(up_down(network, kernels), recipe, rows)
    while not training.finished:
        training.step()
    return {name: training.network.tensors()[name] - start for name, start in network.untied().tensors().items()}
