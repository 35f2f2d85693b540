import pytest
import torch

from hypnic.engine import backend as choice
from hypnic.engine.backend import kernels_for
from hypnic.engine.kernels.cpu import instructions
from hypnic.engine.kernels.cpu.float32 import Float32Kernels

CPU = torch.device("cpu")

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(autouse=True)
def _choose_afresh():
    choice._fastest.cache_clear()
    yield
    choice._fastest.cache_clear()


class WrongProduct(Float32Kernels):
    def activate_bernoulli(self, inputs, connection, into, draw):
        super().activate_bernoulli(inputs.flip(1), connection, into, draw)


class StaleRates(Float32Kernels):
    def update_weight(self, weight, statistics, rates, noise):
        super().update_weight(weight, statistics, vars(self).setdefault("first", rates.clone()), noise)


class StaleNoise(Float32Kernels):
    def activate_bernoulli(self, inputs, connection, into, draw):
        first = draw and draw._replace(counter=vars(self).setdefault("first", draw.counter.clone()))
        super().activate_bernoulli(inputs, connection, into, first)


class WrongSoftmax(Float32Kernels):
    def activate_block(self, block, span, into, draw):
        if block.name == "softmax":
            into.means[:, span].mul_(0.9)
        super().activate_block(block, span, into, draw)


class WrongUniform(Float32Kernels):
    """Only Gaussian units draw through it."""

    def _fill_uniform(self, draw, numbers):
        return super()._fill_uniform(draw, numbers).square()


class WrongFiner(Float32Kernels):
    finer = WrongProduct()


class NoCompiler(Float32Kernels):
    def gather(self, *_):
        raise RuntimeError("no compiler")


def test_each_device_gets_its_tuned_float32_kernels(backend):
    kind = backend.device.type
    assert kernels_for(backend.device, "auto").exact.name == kernels_for(backend.device).name == f"{kind}-float32"


def test_a_processor_with_no_byte_products_quietly_gets_float32(monkeypatch):
    monkeypatch.setattr(instructions, "HAS_AVX2", False)
    assert kernels_for(CPU, "auto").name == "cpu-float32"


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        (WrongProduct, "an activation"),
        (WrongSoftmax, "an activation"),
        (WrongFiner, "an activation"),
        (WrongUniform, "their draws"),
        (StaleRates, "their update"),
        (StaleNoise, "their update"),
        (NoCompiler, "no compiler"),
    ],
)
def test_faulty_kernels_are_passed_over_with_a_warning(monkeypatch, faulty, cause):
    monkeypatch.setattr(choice, "_rounding", lambda _: faulty)
    with pytest.warns(RuntimeWarning, match=cause):
        assert type(kernels_for(CPU, "auto")) is Float32Kernels


def test_a_full_device_is_no_reason_to_settle_for_slow_kernels(monkeypatch):
    def squeezed(_):
        raise RuntimeError("Triton Error [CUDA]: out of memory")

    monkeypatch.setattr(choice, "_rounding", squeezed)
    with pytest.raises(RuntimeError, match="out of memory"):
        kernels_for(CPU, "auto")


def test_plain_torch_is_the_last_resort(monkeypatch):
    monkeypatch.setattr(choice, "_float32", lambda _: WrongProduct)
    with pytest.warns(RuntimeWarning, match="trains slowly"):
        assert kernels_for(CPU).name == "plain"
