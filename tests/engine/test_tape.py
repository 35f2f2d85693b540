import pytest
import torch

from hypnic.engine.kernels.cpu.float32 import Float32Kernels


def test_a_replayed_step_does_what_the_step_does_without_running_its_python():
    def run(prepare):
        rows, counter, calls = torch.arange(12.0).reshape(3, 4), torch.zeros(1, dtype=torch.int64), []

        def step():
            calls.append(1)
            rows[:, 1:].copy_((rows[:, :3] + counter).sqrt())
            rows[:, 0].copy_(rows.sum(1))
            counter.add_(2)

        repeated = prepare(step)
        for _ in range(6):
            repeated()
        return rows.tolist(), counter.item(), len(calls)

    (*eager, _), (*replayed, calls) = run(lambda step: step), run(Float32Kernels().repeatable)
    assert replayed == eager
    assert calls == 2


def test_a_step_that_reads_a_tensor_in_python_is_refused():
    repeated = Float32Kernels().repeatable(lambda: torch.ones(1).item())
    repeated()
    with pytest.raises(TypeError, match="cannot be replayed"):
        repeated()
