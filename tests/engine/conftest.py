import pytest
import torch

from hypnic.engine.kernels.cpu.float32 import Float32Kernels
from hypnic.engine.kernels.cpu.instructions import HAS_AVX2, HAS_VNNI
from hypnic.engine.kernels.plain import Kernels
from tests.engine.rig import Backend

# Numba compiles for one processor in each process. Where there is VNNI, test_processors.py runs the AVX2 tests.
INTEGER = "int8-cpu" if HAS_VNNI else "int8-avx2-cpu"

EXACT = {"plain-cpu": (Kernels, "cpu"), "float32-cpu": (Float32Kernels, "cpu")}
ROUNDING = {}
if HAS_AVX2:
    from hypnic.engine.kernels.cpu.int8 import Int8Kernels

    ROUNDING[INTEGER] = Int8Kernels, "cpu"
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


@pytest.fixture(params=[INTEGER])
def integer_backend(request):
    return _backend(request.param) if HAS_AVX2 else pytest.skip("This processor has neither VNNI nor AVX2.")
