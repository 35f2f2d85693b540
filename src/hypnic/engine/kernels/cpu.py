"""Float32 on the CPU: products that skip zeros, and one pass over memory for each of the other parts."""

from functools import reduce

import torch
from torch import Tensor

from hypnic.engine.kernels import loops
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Draw, scramble
from hypnic.engine.units import Connection, Firing, Parameter

SPARSE_DENSITY = 0.35  # with a larger share of non-zero inputs, the dense product wins
SPARSE_SIZE = 2**20  # and also with fewer multiplications than this
MOST_BANDS = 4

_NONE = torch.empty(0)


class CpuKernels(Kernels):
    name = "cpu-float32"

    def learn(
        self, parameter: Parameter, inputs: Tensor, errors: Tensor, rates: Tensor, centre: Tensor | None = None
    ) -> None:
        is_bias = inputs.shape[1] == 1  # too small a product to be worth a call to torch
        if not (errors.is_contiguous() and (is_bias or _is_sparse(inputs.T, errors))):
            return super().learn(parameter, inputs, errors, rates, centre)
        # Each row of the gradient is used as soon as it is made, so the whole of it never leaves the cache.
        centring = (_NONE, _NONE) if centre is None else (centre, errors.sum(0))
        return loops.run(loops.sparse_learn, inputs.T, errors, *centring, *_update(parameter, rates))

    def for_reuse(self, weight: Tensor) -> Tensor:
        return weight.contiguous()  # as the sparse product needs it

    def product(self, left: Tensor, right: Tensor) -> Tensor:
        # Each thread keeps to the band of weights that it also updates: fetching the rest from another core's cache
        # at every step costs more than the transpose or the sum.
        if not right.is_contiguous():
            return (right.T @ left.T).T
        if not _is_sparse(left, right):
            return left @ right
        parts = torch.empty(min(torch.get_num_threads(), MOST_BANDS), left.shape[0], right.shape[1])
        loops.run(loops.sparse_product, left, right, parts)
        return reduce(Tensor.add_, parts.unbind())

    def activate(self, totals: Tensor, connection: Connection, draw: Draw | None) -> Firing:
        if connection.softmax:
            return super().activate(totals.contiguous(), connection, draw)
        probabilities = totals if totals.is_contiguous() else torch.empty(totals.shape)
        states = torch.empty(totals.shape) if draw else probabilities
        loops.run(loops.logistic, totals, connection.bias, probabilities, states, _key(draw) if draw else -1)
        return Firing(probabilities, states)

    def uniform(self, draw: Draw, like: Tensor) -> Tensor:
        result = torch.empty_like(like)
        loops.run(loops.fill_uniform, result, _key(draw))
        return result

    def ascend(self, parameter: Parameter, gradient: Tensor, rates: Tensor) -> None:
        loops.run(loops.ascend, gradient.contiguous(), *_update(parameter, rates))


def _is_sparse(left: Tensor, right: Tensor) -> bool:
    return left.numel() * right.shape[1] >= SPARSE_SIZE and loops.density(left.numpy()) < SPARSE_DENSITY


def _key(draw: Draw) -> int:
    return int(scramble(int(draw.counter), draw.offset))


def _update(parameter: Parameter, rates: Tensor) -> tuple[Tensor, Tensor, float, float, float]:
    rate, momentum, decay = rates.tolist()
    return parameter.value, parameter.velocity, rate, momentum, decay * parameter.decays
