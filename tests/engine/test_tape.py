import gc

import pytest
import torch

from hypnic.engine.families.architecture import Architecture
from hypnic.engine.families.dbn import DBN
from hypnic.engine.kernels.cpu.float32 import Float32Kernels
from hypnic.engine.training.contrastive_divergence import ContrastiveDivergence
from hypnic.engine.units.gaussian import Gaussian
from hypnic.engine.units.units import Units
from tests.engine.rig import Backend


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


def test_a_recorded_chain_of_gaussian_units_holds_no_more_memory_for_more_steps():
    def live_bytes():
        gc.collect()
        storages = (each.untyped_storage() for each in gc.get_objects() if type(each) is torch.Tensor)
        return sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())

    def held_by_recording(gibbs_steps):
        backend = Backend(Float32Kernels(), torch.device("cpu"))
        network = DBN.random(Architecture(Units((Gaussian.new(200),)), [Units.binary(8)]), 0, backend.device)
        rule = ContrastiveDivergence(backend.kernels, network.rbm)
        arguments = torch.zeros(100, 200), None, backend.settings(gibbs_steps=gibbs_steps), backend.noise()
        step = backend.kernels.repeatable(lambda: rule.step(*arguments))
        step()
        before = live_bytes()
        step()
        return live_bytes() - before

    assert 0 < held_by_recording(40) == held_by_recording(2)
