"""The back ends of other processors. Numba compiles for one processor at a time, so each gets its own process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from hypnic.engine.backend import kernels_for
from hypnic.engine.kernels.cpu.instructions import HAS_AVX2, HAS_VNNI

ONLY_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2"}
NO_EXTENSIONS = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}

COMPILE_FOR_AARCH64 = """
import torch
from llvmlite import binding as llvm
from hypnic.engine.backend import kernels_for
from hypnic.engine.kernels.cpu import float32_loops, tape, unit_loops, update_loops
from hypnic.engine.kernels.cpu.loop import Loop

assert kernels_for(torch.device("cpu"), "auto").name == "cpu-float32"

found = [each for module in (float32_loops, tape, unit_loops, update_loops) for each in vars(module).values()]
sources = [each.compiled.inspect_llvm() for each in [*found, *unit_loops.gather.values()] if isinstance(each, Loop)]
llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
machine = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
for source in sources:
    assert "llvm.x86" not in source
    module = llvm.parse_assembly(source)
    module.triple = machine.triple
    module.data_layout = str(machine.target_data)
    print(machine.emit_assembly(module))
"""


def python(arguments, environment):
    run = subprocess.run([sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-5000:] + run.stderr[-5000:]
    return run.stdout


@pytest.mark.skipif(not HAS_VNNI, reason="cpu-int8 is not tested: this processor has no VNNI")
def test_the_vnni_back_end_is_tested():
    assert kernels_for(torch.device("cpu"), "auto").name == "cpu-int8"


@pytest.mark.skipif(not HAS_AVX2, reason="cpu-int8-avx2 is not tested: this processor has no AVX2")
def test_the_avx2_back_end_is_tested():
    if HAS_VNNI:
        tests = ["-m", "pytest", str(Path(__file__).parent), "-q", "-p", "no:cacheprovider", "-k", "avx2"]
        python(tests, ONLY_AVX2)
    else:
        assert kernels_for(torch.device("cpu"), "auto").name == "cpu-int8-avx2"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="cuda-float32 and cuda-tf32 are not tested: there is no GPU")
def test_the_cuda_back_ends_are_tested():
    assert kernels_for(torch.device("cuda:0"), "auto").name == "cuda-tf32"


def test_the_float32_loops_need_no_extension_and_compile_for_aarch64(tmp_path):
    # An empty cache, since numba keeps no LLVM source for what it loads from one.
    assembly = python(["-c", COMPILE_FOR_AARCH64], NO_EXTENSIONS | {"NUMBA_CACHE_DIR": str(tmp_path)})
    assert "fmla\tv" in assembly  # NEON's fused multiply-add
