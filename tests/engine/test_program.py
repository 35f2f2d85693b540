import numba
import pytest
import torch

from hypnic.engine.kernels.cpu.loop import INTEGERS, loop, share_of
from hypnic.engine.kernels.cpu.program import Program


@loop(INTEGERS, INTEGERS)
def add_reversed(part, parts, arguments):
    target, source = arguments[0]
    for index in share_of(len(target), part, parts):
        target[index] += source[len(source) - 1 - index]


@pytest.fixture(params=[1, 2, 3])
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(min(request.param, numba.config.NUMBA_NUM_THREADS))
    yield
    torch.set_num_threads(before)


@pytest.mark.usefixtures("threads")
def test_each_part_runs_once_and_only_after_the_whole_of_the_call_before():
    actual = torch.arange(2000).reshape(2, 1000)
    expected = actual.clone()
    parts = [2, 1, 7, 2, 3, 2]
    program = Program(*(add_reversed(count, actual[i % 2], actual[1 - i % 2]) for i, count in enumerate(parts)))

    for _ in range(100):
        program()
    for i in range(100 * len(parts)):
        expected[i % 2] += expected[1 - i % 2].flip(0)

    assert torch.equal(actual, expected)
