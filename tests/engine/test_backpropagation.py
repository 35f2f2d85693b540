import numpy as np
import pytest
import torch

from hypnic.engine.families.classifier import Classifier
from hypnic.engine.training.stages.backpropagation import Backpropagation
from tests.engine.rig import RECIPE, arrays, assert_close, assert_identical, examples, finetuning, finish, update_by


@pytest.mark.parametrize("dropout", [(0, 0), (0.2, 0.5)], ids=["whole", "dropout"])
@pytest.mark.parametrize("sizes", [[5, 4], [5, 6, 6, 2]], ids=str)
def test_a_step_follows_autograds_gradient_in_float64(backend, sizes, dropout):
    network, rows = backend.network(sizes, 3), backend.rows(*examples(9, 5, 3))
    classifier, batch, noise = Classifier.on(network, 3), rows.batch_at(rows.indices), backend.noise()
    classifier.connections[-1].weight.copy_(backend.tensor(np.random.default_rng(0).normal(size=(sizes[-1], 3))))
    leaves = {name: tensor.double().requires_grad_() for name, tensor in classifier.tensors().items()}
    units = batch.units.double()
    for depth in range(len(sizes)):
        keep = 1 - dropout[depth > 0]
        kept = units * (noise.draw().uniform(*units.shape) < keep) / keep
        totals = kept @ leaves[f"classifier.{depth}.weight"] + leaves[f"classifier.{depth}.bias"]
        units = totals.sigmoid()
    torch.nn.functional.cross_entropy(totals, batch.labels).backward()

    stage = Backpropagation(network, classifier, backend.kernels, *dropout)
    stage.begin(rows, RECIPE)
    update = update_by(lambda: stage.step(batch, backend.settings(), backend.noise()), classifier)

    for name, leaf in leaves.items():
        assert_close(update[name], -leaf.grad)


def test_it_starts_from_the_way_up_and_leaves_the_network_alone(any_backend):
    network = any_backend.network([5, 4, 3], 3, untied=True)
    before, training = (
        arrays(network.tensors()),
        any_backend.training(finetuning, network, any_backend.rows(*examples(9, 5, 3))),
    )
    start = arrays(training.stage.tensors())

    finish(training)

    assert_identical(arrays(network.tensors()), before)
    assert_identical(start["classifier.1.weight"], before["layers.1.weight"][:4])
    assert_identical(start["classifier.0.bias"], before["layers.0.hidden_bias"])
    assert not any(np.array_equal(start[name], tensor) for name, tensor in arrays(training.stage.tensors()).items())
