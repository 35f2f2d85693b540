"""Small seeded networks, data and runs on a chosen back end."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from hypnic.engine.families.architecture import Architecture
from hypnic.engine.families.classifier import Classifier
from hypnic.engine.families.dbn import DBN
from hypnic.engine.families.helmholtz import Helmholtz
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.rows import RowSet
from hypnic.engine.training.recipe import Recipe, Schedule, StepSettings
from hypnic.engine.training.run import Training
from hypnic.engine.training.stages.backpropagation import Backpropagation
from hypnic.engine.training.stages.wake_sleep import WakeSleep
from tests.engine import reference

STANDARD_ERRORS = 5  # how far an estimate may lie from its exact value: passed by chance once in 1.7 million

RECIPE = Recipe(
    epochs=2,
    batch_size=4,
    learning_rate=Schedule({1: 0.1, 2: 0.05}),
    momentum=Schedule({1: 0.5, 2: 0.9}),
    weight_decay=Schedule({1: 0.01}),
    gibbs_steps=Schedule({1: 1, 2: 2}),
    persistent=False,
    centering=False,
    seed=0,
)


class Backend(NamedTuple):
    kernels: Kernels
    device: torch.device

    def tensor(self, values):
        return torch.tensor(np.asarray(values), dtype=torch.float32, device=self.device)

    def noise(self, seed=0):
        return Noise(seed, self.device)

    def settings(self, rate=1, momentum=0, decay=0, gibbs_steps=1):
        return StepSettings(self.tensor([rate, momentum, decay]), gibbs_steps)

    def rows(self, values, labels=None):
        return RowSet.of(self.tensor(values), None if labels is None else torch.tensor(labels, device=self.device))

    def network(self, sizes, classes=0, *, untied=False, seed=0):
        """Weights and biases are all N(0, 1), so that a wrong rule is far wrong. Untied weights are unrelated."""
        network = DBN.random(Architecture.binary(sizes[0], sizes[1:], classes), seed, self.device)
        return self._scattered(network.untied() if untied else network, seed)

    def helmholtz(self, sizes, seed=0):
        return self._scattered(Helmholtz.random(Architecture.binary(sizes[0], sizes[1:]), seed, self.device), seed)

    def _scattered(self, network, seed):
        random = np.random.default_rng(seed)
        for tensor in network.tensors().values():
            tensor.copy_(self.tensor(random.normal(size=tensor.shape)))
        return network

    def training(self, stages, network, rows, validation=None, **settings):
        return Training(stages(network, self.kernels), replace(RECIPE, **settings), rows, validation)


def wake_sleep(network, kernels, samples=1):
    """Of a new Helmholtz machine that is shaped like the network."""
    architecture = Architecture(network.visible, [layer.hidden for layer in network.layers])
    return [WakeSleep(Helmholtz.random(architecture, 0, network.device), kernels, samples, fresh=True)]


def reweighted(network, kernels):
    return wake_sleep(network, kernels, samples=3)


def finetuning(network, kernels):
    return [Backpropagation(network, Classifier.on(network, network.classes), kernels, 0.2, 0.3)]


def examples(count, columns, classes=0, seed=0):
    """RowSet of black, white and grey cells, and labels if there are classes."""
    values = np.random.default_rng(seed).choice([0, 0, 0.25, 1, 1], (count, columns))
    return values, np.arange(count) % classes if classes else None


def array(tensor):
    return tensor.cpu().numpy().astype(np.float64)


def arrays(tensors):
    return {name: array(tensor) for name, tensor in tensors.items()}


def finish(training):
    """Run to the end. Returns the epochs' metrics, less their speed."""
    epochs = []
    while not training.finished:
        if epoch := training.step():
            epochs.append(replace(epoch, rows_per_second=0))
    return epochs


def assert_close(actual, expected):
    """Equal but for float32 rounding, and of the same shape."""
    actual, expected = (array(value) if torch.is_tensor(value) else np.array(value) for value in (actual, expected))
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=2e-5, equal_nan=False)
    assert actual.shape == expected.shape


def assert_identical(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def assert_estimates(estimate, mean, variance, count, name="the estimate"):
    """`estimate` is a likely mean of `count` independent terms that have this mean and variance."""
    assert np.shape(estimate) == np.shape(mean), name
    distance = np.max(np.abs(estimate - mean) / (np.sqrt(variance / count) + 1e-6))
    assert distance < STANDARD_ERRORS, f"{name} is {distance:.1f} standard errors off"


def exact(network):
    """The reference's copy of the network as it now stands."""
    if isinstance(network, Helmholtz):
        return reference.Helmholtz(arrays(network.tensors()))
    return reference.Network(arrays(network.tensors()), network.classes)


def update_by(step, network):
    """What `step` adds to each of the network's tensors. They are then put back."""
    before = arrays(network.tensors())
    step()
    update = {name: value - before[name] for name, value in arrays(network.tensors()).items()}
    for name, tensor in network.tensors().items():
        tensor.copy_(torch.from_numpy(before[name]))
    return update


def assert_mean_update(update, expected, count):
    assert update.keys() == expected.keys()
    for name, (mean, variance) in expected.items():
        assert_estimates(update[name], mean, variance, count, name)
