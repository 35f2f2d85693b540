import pytest
from safetensors.torch import load, save

from hypnic.engine.evaluation.metrics import Fit
from hypnic.engine.families.dbn import DBN
from hypnic.engine.training.stages.dbn import Greedy, pretraining
from tests.engine.rig import arrays, assert_identical, exact, examples, finish

LOSSES = [5, 3, 4, 3, 6, 7, 2, 8]


class Scripted(Greedy):
    """Its losses are given. It remembers the weights at each epoch's end."""

    def __init__(self, network, kernels, seen):
        super().__init__(network, kernels, fresh=True)
        self.seen = seen

    def measure(self, row_sets, *, with_loss):
        self.seen[len(self.network.layers), self.run.epoch] = arrays(self.tensors())
        return [Fit(description_length=LOSSES[self.run.epoch - 1])] * len(row_sets)


def scripted(backend, **settings):
    rows, seen = backend.rows(*examples(6, 5)), {}

    def stages(network, kernels):
        return [Scripted(DBN(network.layers[:depth]), kernels, seen) for depth in (1, 2)]

    training = backend.training(stages, backend.network([5, 4, 3]), rows, rows, epochs=len(LOSSES), **settings)
    for stage in training.stages:
        stage.run = training
    return training, seen


@pytest.mark.parametrize(
    ("settings", "ran", "kept"),
    [({}, 8, 8), ({"keep_best": True}, 8, 7), ({"keep_best": True, "patience": 3}, 5, 4)],
    ids=["last", "best", "early stopping"],
)
def test_each_stage_ends_with_the_weights_of_the_epoch_that_it_keeps(any_backend, settings, ran, kept):
    training, seen = scripted(any_backend, **settings)

    epochs = finish(training)

    assert [(epoch.id, epoch.ends_stage) for epoch in epochs] == [
        (before + number, number == ran) for before in (0, 8) for number in range(1, ran + 1)
    ]
    assert (training.epoch_kept, training.fraction_done) == (8 + kept, 1)
    assert_identical(arrays(training.network.tensors()), seen[1, kept] | seen[2, kept])
    assert_identical(arrays(training.stages[0].tensors()), seen[1, kept])


def test_the_best_epoch_and_the_patience_survive_a_restore_after_any_step(any_backend):
    def run():
        return scripted(any_backend._replace(kernels=type(any_backend.kernels)()), keep_best=True, patience=3)[0]

    whole, saving = run(), run()
    finish(whole)
    while not saving.finished:
        saving.step()
        (restored := run()).restore(load(save(saving.state())))
        finish(restored)
        assert_identical(restored.state(), whole.state())


def test_an_rbm_is_judged_by_a_rough_likelihood(backend):
    values = examples(12, 5)[0].round()
    rows, network = backend.rows(values), backend.network([5, 4])
    (epoch,) = finish(backend.training(pretraining, network, rows, rows, epochs=1, keep_best=True))
    assert epoch.validation.loss == pytest.approx(-exact(network).log_likelihoods(values).mean(), abs=0.05)


def test_under_a_labelled_top_only_the_top_is_judged(backend):
    rows = backend.rows(*examples(12, 5, 3))
    *_, lower, _, top = finish(backend.training(pretraining, backend.network([5, 4, 3], 3), rows, rows, keep_best=True))
    assert lower.validation[2:] == (None, None)
    assert top.validation.loss == top.validation.label_error
