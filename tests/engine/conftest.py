import pytest
import torch

from hypnic.engine.kernels.cpu import CpuKernels
from hypnic.engine.kernels.plain import Kernels
from tests.engine.rig import Backend

BACKENDS = {"plain-cpu": (Kernels, "cpu"), "tuned-cpu": (CpuKernels, "cpu")}
if torch.cuda.is_available():
    from hypnic.engine.kernels.cuda import CudaKernels

    BACKENDS |= {"plain-cuda": (Kernels, "cuda:0"), "tuned-cuda": (CudaKernels, "cuda:0")}


@pytest.fixture(params=BACKENDS)
def backend(request):
    kernels, device = BACKENDS[request.param]
    return Backend(kernels(), torch.device(device))
