from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import torch
from safetensors.torch import load, save

from hypnic.engine.families.architecture import Architecture
from hypnic.engine.families.dbn import DBN
from hypnic.engine.optimisers import Adam, Momentum, Optimiser
from hypnic.engine.training.recipe import Schedule
from hypnic.engine.training.stages.dbn import pretraining, up_down
from hypnic.errors import Diverged
from tests.engine.rig import (
    arrays,
    assert_close,
    assert_identical,
    exact,
    examples,
    finetuning,
    finish,
    reweighted,
    wake_sleep,
)

any_stages = pytest.mark.parametrize("stages", [pretraining, up_down])
every_kind = pytest.mark.parametrize("stages", [pretraining, up_down, wake_sleep, reweighted, finetuning])
RULES = {"cd": {}, "centred pcd": {"persistent": True, "centering": True}}
any_rule = pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
ADAM = {"optimiser": Adam, "ordered": [slice(0, 4)], "learning_rate": Schedule({1: 0.01}), **RULES["centred pcd"]}
any_optimiser = pytest.mark.parametrize("rule", [*RULES.values(), ADAM], ids=[*RULES, "smooth adam"])


def small(backend, stages, **settings):
    """A labelled 5-4-3 DBN on ten rows: two full batches and a short one."""
    rows, validation = (backend.rows(*examples(count, 5, 3, seed=count)) for count in (10, 7))
    return backend.training(stages, backend.network([5, 4, 3], 3), rows, validation, **settings)


@every_kind
@any_optimiser
def test_a_run_restored_after_any_step_ends_bit_for_bit_the_same(any_backend, stages, rule):
    whole = small(any_backend, stages, **rule)
    epochs = finish(whole)

    saving = small(any_backend, stages, **rule)
    while True:
        restored = small(any_backend, stages, **rule)
        restored.restore(load(save(saving.state())))
        assert restored.fraction_done == saving.fraction_done
        assert finish(restored) == epochs[saving.epochs_done :]
        assert_identical(restored.state(), whole.state())
        if saving.finished:
            break
        saving.step()


@every_kind
@any_rule
def test_a_run_large_enough_for_threads_and_dense_products_is_restored_bit_for_bit(any_backend, stages, rule):
    def large():
        rows, network = (
            any_backend.rows(*examples(450, 150, 3)),
            DBN.random(Architecture.binary(150, [130, 70], 3), 0, any_backend.device),
        )
        return any_backend.training(stages, network, rows, batch_size=100, **rule)

    whole, restored = large(), large()
    for _ in range(7):
        whole.step()
    restored.restore(load(save(whole.state())))
    while not restored.finished:
        restored.step(seconds=10)

    finish(whole)
    assert_identical(restored.state(), whole.state())


@every_kind
@any_optimiser
def test_repeatable_steps_equal_eager_ones_bit_for_bit(any_backend, stages, rule):
    """They are replayed tapes or graphs, which must follow new rates, a new k, the old k again, and short batches."""

    class Eager(type(any_backend.kernels)):
        def repeatable(self, step):
            return step

    settings = rule | {
        "epochs": 5,
        "learning_rate": Schedule({1: 0.2, 5: 0.01}, ramp=True),
        "gibbs_steps": Schedule({1: 1, 3: 3, 5: 1}),
    }
    repeated, eager = (small(each, stages, **settings) for each in (any_backend, any_backend._replace(kernels=Eager())))
    assert finish(repeated) == finish(eager)
    assert_identical(repeated.state(), eager.state())


@every_kind
def test_repeatable_steps_that_also_use_the_exact_kernels_equal_eager_ones(any_backend, stages):
    """Those draw the labels that are missing."""

    class Eager(type(any_backend.kernels)):
        def repeatable(self, step):
            return step

    def trained(backend):
        values, labels = examples(24, 5, 3)
        rows = backend.rows(values, np.where(np.arange(24) % 2, labels, -1))
        finish(training := backend.training(stages, backend.network([5, 4, 3], 3), rows))
        return training.state()

    assert_identical(trained(any_backend), trained(any_backend._replace(kernels=Eager())))


@any_stages
def test_another_seed_gives_another_run(backend, stages):
    assert finish(small(backend, stages, seed=1)) != finish(small(backend, stages, seed=2))


@any_stages
@any_rule
@pytest.mark.parametrize("classes", [0, 2], ids=["unlabelled", "labelled"])
@pytest.mark.parametrize(
    ("count", "sizes"),
    [(8, [1, 3, 2]), (1, [5, 3, 2]), (5, [5, 3, 2]), (3, [5, 3, 2]), (8, [1, 1, 1]), (8, [5, 3])],
    ids=["one column", "one row", "short last batch", "batch larger than the data", "one unit", "one layer"],
)
def test_awkward_shapes_train_and_every_tensor_keeps_its_shape(any_backend, stages, rule, classes, count, sizes):
    rows = any_backend.rows(*examples(count, sizes[0], classes))
    training = any_backend.training(stages, any_backend.network(sizes, classes), rows, **rule)
    before = arrays(training.network.tensors())

    epochs = finish(training)

    assert np.isfinite([epoch.training[:2] for epoch in epochs]).all()
    for name, after in arrays(training.network.tensors()).items():
        assert after.shape == before[name].shape, name
        assert after.ndim == 1 + name.endswith("weight"), name
        assert not np.array_equal(after, before[name]), name


@pytest.mark.parametrize("stages", [partial(pretraining, trained=2), up_down], ids=["top layer", "up-down"])
def test_a_step_does_not_depend_on_the_size_of_the_data_set(backend, stages):
    row, _ = examples(1, 5)
    few, many = (backend.training(stages, backend.network([5, 4, 3]), backend.rows(row.repeat(n, 0))) for n in (8, 80))

    few.step()
    many.step()

    assert_identical(many.state(), few.state())


def test_each_visible_bias_starts_at_the_smoothed_log_odds_of_what_the_layers_below_give_it(any_backend):
    values, labels = examples(10, 5, 3)
    values[:, 0], values[:, 1] = 0, 1
    network = any_backend.network([5, 4, 3], 3)

    finish(any_backend.training(pretraining, network, any_backend.rows(values, labels), learning_rate=Schedule({1: 0})))

    for layer, inputs in zip(network.layers, [values, exact(network).features(values)], strict=True):
        on = inputs.sum(0)
        assert_close(layer.visible_bias[: layer.features.size], np.log((on + 1) / (10 - on + 1)))
    assert_close(network.rbm.visible_bias[4:].softmax(0), np.array([5, 4, 4]) / 13)


def test_pretraining_changes_one_layer_at_a_time_from_the_bottom(backend):
    training = small(backend, pretraining)
    for layer in "0" * 6 + "1" * 6:
        before = arrays(training.network.tensors())
        training.step()
        after = arrays(training.network.tensors())
        changed = {name for name in after if not np.array_equal(after[name], before[name])}
        assert changed == {f"layers.{layer}.{part}" for part in ("weight", "visible_bias", "hidden_bias")}
    assert training.finished


@every_kind
def test_fraction_done_rises_with_every_step_from_0_to_1(backend, stages):
    training = small(backend, stages)
    fractions = [training.fraction_done]
    while not training.finished:
        training.step()
        fractions.append(training.fraction_done)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert all(earlier < later for earlier, later in pairwise(fractions))


def test_each_epoch_reports_the_fit_of_its_stages_network(any_backend):
    training = small(any_backend, pretraining)
    epochs = finish(training)

    assert [(epoch.stage, epoch.number) for epoch in epochs] == [(f"layer-{i}", j) for i in (1, 2) for j in (1, 2)]
    assert [epoch.validation.label_error is None for epoch in epochs] == [True, True, False, False]
    for epoch, stage in zip(epochs[1::2], training.stages, strict=True):
        for fit, rows in (epoch.training, training.rows), (epoch.validation, training.validation):
            values = rows.values.cpu().numpy()
            expected = exact(stage.network).answers(values)
            assert_close(fit.free_energy, expected.free_energy.mean())
            error, rounds = np.mean((expected.reconstruction - values) ** 2), stage.kernels.exact is not stage.kernels
            assert fit.reconstruction_error == pytest.approx(error, rel=0.005 if rounds else 1e-4)


@every_kind
@pytest.mark.parametrize("rate", [1e4, 1e38], ids=["huge weights", "not a number"])
def test_divergence_names_the_setting_to_lower(any_backend, stages, rate):
    with pytest.raises(Diverged, match=r"epoch 1 .*learning_rate"):
        finish(small(any_backend, stages, learning_rate=Schedule({1: rate})))


@every_kind
def test_a_huge_weight_that_the_run_began_with_is_no_divergence(backend, stages):
    network = backend.network([5, 4, 3], 3)
    network.layers[0].weight[0, 0] = 150
    assert finish(backend.training(stages, network, backend.rows(*examples(10, 5, 3))))[-1].ends_stage


def test_a_label_group_cannot_train_on_unlabelled_rows(backend):
    with pytest.raises(ValueError, match="needs labelled rows"):
        finish(backend.training(pretraining, backend.network([5, 4], 3), backend.rows(*examples(8, 5))))


@any_rule
def test_a_small_dbn_learns_to_classify_and_reconstruct_noisy_patterns(any_backend, rule):
    random, labels = np.random.default_rng(0), np.arange(400) % 4
    rows = any_backend.rows((random.random((4, 32)) < 0.5)[labels] ^ (random.random((400, 32)) < 0.05), labels)
    data = rows.subset(torch.arange(300)), rows.subset(torch.arange(300, 400))
    network = DBN.random(Architecture.binary(32, [24, 24], 4), 0, any_backend.device)
    settings = rule | {"epochs": 16, "batch_size": 30, "momentum": Schedule({1: 0.5})}

    for stages, rate in (pretraining, 0.2), (up_down, 0.02):
        falling = Schedule({1: rate, 17: 0}, ramp=True)
        fit = finish(any_backend.training(stages, network, *data, learning_rate=falling, **settings))[-1].validation
        assert fit.label_error <= 0.02
        assert fit.reconstruction_error < 0.07  # the noise alone gives 0.05, and the mean row about 0.2


@every_kind
def test_an_optimiser_that_no_back_end_fuses_trains_as_a_fused_one_does(any_backend, stages):
    class Unfused(Optimiser):
        def __init__(self, value):
            super().__init__(value)
            self.momentum = Momentum(value)

        def ascend(self, gradient, rates):
            self.momentum.ascend(gradient, rates)

        def state(self):
            return self.momentum.state()

    fused, unfused = (small(any_backend, stages, optimiser=each, epochs=1) for each in (Momentum, Unfused))
    finish(fused)
    finish(unfused)
    rounds = any_backend.kernels.exact is not any_backend.kernels
    torch.testing.assert_close(unfused.stage.tensors(), fused.stage.tensors(), rtol=0, atol=0.1 if rounds else 1e-5)
