import pytest
import torch

from hypnic.engine.kernels.cpu.float32 import Float32Kernels
from hypnic.engine.kernels.cpu.simd import DOT_LANES
from hypnic.engine.kernels.plain import Kernels
from tests.engine.rig import Backend

EXACT, ROUNDING = {"plain-cpu": (Kernels, "cpu"), "float32-cpu": (Float32Kernels, "cpu")}, {}
if DOT_LANES:
    from hypnic.engine.kernels.cpu.int8 import Int8Kernels

    ROUNDING["int8-cpu"] = Int8Kernels, "cpu"
if torch.cuda.is_available():
    from hypnic.engine.kernels.cuda import CudaKernels, Tf32Kernels

    EXACT |= {"plain-cuda": (Kernels, "cuda:0"), "float32-cuda": (CudaKernels, "cuda:0")}
    ROUNDING["tf32-cuda"] = Tf32Kernels, "cuda:0"


def _backend(name):
    kernels, device = (EXACT | ROUNDING)[name]
    return Backend(kernels(), torch.device(device))


@pytest.fixture(params=EXACT)
def backend(request):
    """Each back end that works in float32."""
    return _backend(request.param)


@pytest.fixture(params=EXACT | ROUNDING)
def any_backend(request):
    """Those, and the ones on this machine that round their products."""
    return _backend(request.param)


@pytest.fixture
def integer_backend():
    return _backend("int8-cpu") if DOT_LANES else pytest.skip("This processor has no VNNI.")
