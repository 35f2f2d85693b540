"""The stated baseline: the same algorithms as a competent torch user would write them.

Data stays on the device as float32, updates are in place, and nothing waits for the device inside an epoch. It measures
no metrics and saves no checkpoints.
"""

from itertools import pairwise

import torch
from torch import Tensor

RATE, MOMENTUM, DECAY = 0.02, 0.5, 2e-5


class Parameter:
    def __init__(self, value: Tensor) -> None:
        self.value, self.velocity = value, torch.zeros_like(value)

    def ascend(self, slope: Tensor) -> None:
        self.value.add_(self.velocity.mul_(MOMENTUM).add_(slope, alpha=RATE))


class Connection:
    def __init__(self, inputs: int, units: int, device: torch.device) -> None:
        self.weight = Parameter(torch.randn(inputs, units, device=device) * 0.01)
        self.bias = Parameter(torch.zeros(units, device=device))

    def __call__(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.bias.value, inputs, self.weight.value).sigmoid_()

    def slope(self, inputs: Tensor, outputs: Tensor) -> Tensor:
        return torch.addmm(self.weight.value, inputs.T, outputs, beta=-DECAY, alpha=1 / len(inputs))

    def predict_better(self, inputs: Tensor, targets: Tensor) -> None:
        errors = targets - self(inputs)
        self.weight.ascend(self.slope(inputs, errors))
        self.bias.ascend(errors.mean(0))


def draw(probabilities: Tensor) -> Tensor:
    """`bernoulli` is one launch on a GPU, but on the CPU it is slower than this."""
    return probabilities.bernoulli() if probabilities.is_cuda else torch.rand_like(probabilities).lt_(probabilities)


class RBM:
    def __init__(self, features: int, classes: int, hidden: int, device: torch.device) -> None:
        self.up, self.features = Connection(features + classes, hidden, device), features
        self.visible_bias = Parameter(torch.zeros(features + classes, device=device))

    def down(self, hidden: Tensor) -> Tensor:
        totals = torch.addmm(self.visible_bias.value, hidden, self.up.weight.value.T)
        if totals.shape[1] == self.features:
            return draw(totals.sigmoid_())
        odds = totals[:, self.features :].softmax(1)
        label = odds.div_(torch.empty_like(odds).exponential_()).argmax(1, keepdim=True)
        states = draw(totals.sigmoid_())
        states[:, self.features :].zero_().scatter_(1, label, 1.0)
        return states

    def learn(self, v0: Tensor, steps: int, chains: Tensor | None = None) -> Tensor:
        h = h0 = self.up(v0)
        for step in range(steps):
            v = self.down(draw(h) if step or chains is None else chains)
            h = self.up(v)
        if chains is not None:
            chains.copy_(draw(h))
        self.up.weight.ascend(self.up.slope(v0, h0).addmm_(v.T, h, alpha=-1 / len(v)))
        self.up.bias.ascend(h0.mean(0) - h.mean(0))
        self.visible_bias.ascend(v0.mean(0) - v.mean(0))
        return v


def train_rbm(data: Tensor, hidden: int, batch: int, epochs: int, steps: int, *, persistent: bool) -> None:
    rbm = RBM(data.shape[1], 0, hidden, data.device)
    chains = data.new_zeros(batch, hidden) if persistent else None
    for _ in range(epochs):
        for members in torch.randperm(len(data), device=data.device).split(batch):
            rbm.learn(data[members], steps, chains)


def train_up_down(data: Tensor, labels: Tensor, hidden: list[int], batch: int, epochs: int, steps: int) -> None:
    sizes, groups = [data.shape[1], *hidden[:-1]], torch.nn.functional.one_hot(labels).float()
    recognition = [Connection(below, above, data.device) for below, above in pairwise(sizes)]
    generative = [Connection(above, below, data.device) for below, above in pairwise(sizes)]
    top = RBM(sizes[-1], groups.shape[1], hidden[-1], data.device)
    for _ in range(epochs):
        for members in torch.randperm(len(data), device=data.device).split(batch):
            wake = [data[members]]
            for up in recognition:
                wake.append(draw(up(wake[-1])))
            sleep = [top.learn(torch.cat([wake[-1], groups[members]], 1), steps)[:, : top.features]]
            for down in reversed(generative):
                below = down(sleep[0])
                sleep.insert(0, below if down is generative[0] else draw(below))
            for depth, (up, down) in enumerate(zip(recognition, generative, strict=True)):
                down.predict_better(wake[depth + 1], wake[depth])
                up.predict_better(sleep[depth], sleep[depth + 1])
