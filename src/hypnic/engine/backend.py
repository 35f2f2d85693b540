"""Choosing the kernels for a device."""

import warnings
from typing import Literal

import torch
from torch import Tensor

from hypnic.engine.dbn import DBN
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.recipe import Recipe, Schedule
from hypnic.engine.rows import Rows
from hypnic.engine.stages import wake_sleep
from hypnic.engine.training import Training


def kernels_for(device: torch.device, precision: Literal["auto", "float32"] = "float32") -> Kernels:
    """The tuned kernels. A GPU on which they do not train as the plain ones do gets the plain ones, and a warning."""
    # Imported here: each back end needs a compiler that the other device's machines may not have.
    if device.type == "cpu":
        from hypnic.engine.kernels.cpu import CpuKernels

        return CpuKernels()

    torch.cuda.set_device(device)
    expected = _trial(Kernels(), device)
    try:
        from hypnic.engine.kernels.cuda import CudaKernels

        torch.testing.assert_close(_trial(CudaKernels(), device), expected)
    except Exception as error:  # Triton fails in many ways, most often for want of a C compiler
        warnings.warn(f"{device} trains several times slower, on plain torch: {error}", RuntimeWarning, stacklevel=2)
        return Kernels()
    return CudaKernels()


def _trial(kernels: Kernels, device: torch.device) -> dict[str, Tensor]:
    """The state after a few steps that use every kernel."""
    values = torch.rand(8, 6, generator=torch.Generator().manual_seed(0))
    rows = Rows.of(values.to(device), torch.arange(8, device=device) % 3)
    rate, steps = Schedule({1: 0.1, 2: 0.3}), Schedule({1: 2})
    recipe = Recipe(2, 4, rate, rate, rate, steps, persistent=True, centering=True, seed=0)
    training = Training(wake_sleep(DBN.random(6, [5, 4], 3, 0, device), kernels), recipe, rows)
    while not training.finished:
        training.step()
    return training.state()
