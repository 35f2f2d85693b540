import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import ks_2samp

from hypnic.measures import nearness, trees
from hypnic.measures.comparison import UNLISTED, Column, Comparison
from hypnic.measures.nearness import Nearness
from hypnic.measures.shapes import Shapes, kolmogorov_smirnov
from hypnic.measures.table import TableMeasures
from hypnic.measures.trees import Efficacy

COLUMNS = [Column("age", False), Column("pay", False), Column("hours", False), Column("job", True)]
AGE, PAY, HOURS, JOB = range(4)


def people(count, seed):
    random = np.random.default_rng(seed)
    job = random.integers(3, size=count)
    age = random.normal(30 + 10 * job, 4)
    pay = age * 1000 + random.normal(0, 2000, count)
    hours = np.where(job == 0, np.nan, random.normal(40, 5, count))
    return np.stack([age, pay, hours, job], 1).astype(np.float32)


TRAINING = people(1500, 0)
HELD_OUT = people(1000, 1)


def compare(samples):
    return Comparison(COLUMNS, samples, TRAINING, HELD_OUT, seed=0)


def finished(measure):
    for index in range(len(measure.results)):
        measure.step(index)
    return measure


def test_a_perfect_model_scores_as_real_rows_do_and_far_from_independent_columns():
    result = TableMeasures(compare(people(1000, 2)), TRAINING, PAY).run()
    efficacy = result.efficacy.score

    assert min(result.detection.samples, result.detection.real) > 0.9 > 0.2 > result.detection.independent
    assert max(result.shape_error.samples, result.shape_error.independent) < 0.05
    assert result.pair_error.samples == pytest.approx(result.pair_error.real, abs=0.02)
    assert result.pair_error.independent > result.pair_error.real + 0.25
    assert (result.efficacy.target, result.efficacy.measure) == ("pay", "r2")
    best = 1 - 2000**2 / HELD_OUT[:, PAY].var()
    assert [efficacy.samples, efficacy.real] == pytest.approx([best, best], abs=0.02)
    assert efficacy.independent < 0.1
    assert result.nearness.too_near.real == pytest.approx(0.05, abs=0.001)
    assert result.nearness.too_near.samples < 0.08
    assert result.nearness.copies.samples == 0


@pytest.mark.parametrize("noise", [0, 0.001, 0.01])
def test_nearness_catches_a_copier_that_adds_little_or_no_noise(noise):
    copies = TRAINING[-1000:].copy()
    copies[:, :JOB] += np.random.default_rng(0).normal(size=(1000, JOB)) * noise * np.nanstd(TRAINING[:, :JOB], 0)
    result = finished(Nearness(compare(copies), TRAINING)).result()

    assert result.too_near.samples > 5 * result.too_near.real
    assert result.distance.samples < result.distance.real / 5
    assert result.copies.samples == (noise == 0)
    assert result.too_near.independent < 0.05


def test_a_model_that_copies_now_and_then_is_caught_too():
    samples = np.concatenate([people(900, 2), TRAINING[:100]])
    result = finished(Nearness(compare(samples), TRAINING)).result()
    assert (result.copies.samples, result.copies.real) == (0.1, 0)
    assert result.too_near.samples > 0.12


def test_a_copier_is_caught_where_many_real_rows_repeat_a_training_row():
    training, held_out = (np.round(rows[:, [AGE, HOURS, JOB]]) for rows in (TRAINING, HELD_OUT))
    comparison = Comparison([COLUMNS[AGE], COLUMNS[HOURS], COLUMNS[JOB]], training[:1000], training, held_out, 0)
    result = finished(Nearness(comparison, training)).result()
    assert result.copies.samples == 1 > 0.9 > result.copies.real > 0.05
    assert result.distance.samples == 0 < result.distance.real


def test_the_distance_is_gowers_however_the_rows_are_chunked(monkeypatch):
    monkeypatch.setattr(nearness, "PAIRS_PER_STEP", 7 * TRAINING.size)
    samples = people(30, 2)
    least = np.nanmin(TRAINING, 0)
    scaled = [np.nan_to_num((rows - least) / (np.nanmax(TRAINING, 0) - least), nan=-1) for rows in (samples, TRAINING)]
    gaps = np.abs(scaled[0][:, None] - scaled[1]).astype(np.float64)
    gaps[..., JOB] = gaps[..., JOB] > 0

    result = finished(Nearness(compare(samples), TRAINING)).result()
    assert result.distance.samples == pytest.approx(gaps.mean(2).min(1).mean(), rel=1e-4)


def test_errors_fall_on_the_column_at_fault():
    shuffled = people(1000, 2)
    np.random.default_rng(0).shuffle(shuffled[:, PAY])
    no_blanks = np.nan_to_num(people(1000, 2), nan=40)
    shape, pair = finished(Shapes(compare(shuffled))).results[:, :, 0].T
    assert (pair.argmax(), shape.max() < 0.06) == (PAY, True)
    shape, _ = finished(Shapes(compare(no_blanks))).results[:, :, 0].T
    assert shape[HOURS] == pytest.approx(1 / 3, abs=0.03)


def test_shape_and_pair_errors_of_a_small_case():
    reference = np.array([[0, 0], [1, 1]] * 10, np.float32)
    samples = np.array([[0, 0], [0, 1], [0, 1], [1, np.nan]] * 5, np.float32)
    comparison = Comparison([Column("a", True), Column("b", True)], samples, reference, reference, 0)
    results = finished(Shapes(comparison)).results
    assert results[:, :, 0].tolist() == [[0.25, 0.75], [0.25, 0.75]]
    assert not results[:, :, 1].any()


NUMBERS = arrays(np.float32, st.integers(1, 30), elements=st.integers(-5, 5))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(NUMBERS, NUMBERS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of scipy's p-value
def test_the_shape_error_of_numbers_is_scipys_statistic(first, second):
    assert kolmogorov_smirnov(first, second) == pytest.approx(ks_2samp(first, second).statistic, abs=1e-6)


def test_a_class_that_no_sample_has_scores_as_a_guess(monkeypatch):
    monkeypatch.setitem(trees.PREDICTOR, "max_iter", 10)
    samples = people(1000, 2)
    result = finished(Efficacy(compare(samples[samples[:, JOB] < 2]), JOB))
    assert result.results[:3].tolist().count(0.5) == 1
    assert (result.result().measure, result.result().score.real > 0.97) == ("auc", True)


def test_more_categories_than_trees_take_are_pooled(monkeypatch):
    monkeypatch.setitem(trees.PREDICTOR, "max_iter", 30)
    towns = np.random.default_rng(0).zipf(1.2, (3, 2000)) % 1000
    samples, training, held_out = np.stack([towns, towns % 2], 2).astype(np.float32)
    comparison = Comparison([Column("town", True), Column("odd", False)], samples, training, held_out, 0)
    assert len(np.unique(samples[:, 0])) > 255
    assert finished(Efficacy(comparison, 1)).result().score.samples > 0.8


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.data(), st.lists(st.booleans(), min_size=1, max_size=3))
def test_any_small_table_gets_scores_in_range(data, are_categories):
    cells = st.sampled_from([np.nan, 0, 1, 2, 2.0**127])
    samples, training, held_out = data.draw(arrays(np.float32, (3, 10, len(are_categories)), elements=cells))
    columns = [Column(*each) for each in enumerate(are_categories)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(trees.DETECTOR, "max_iter", 1)
        patch.setitem(trees.PREDICTOR, "max_iter", 1)
        result = TableMeasures(Comparison(columns, samples, training, held_out, 0), training, 0).run()

    for score in (result.detection, result.shape_error, result.nearness.too_near, result.nearness.copies):
        assert all(0 <= value <= 1 + 1e-9 for value in dict(score).values())
    assert (result.pair_error.samples is None) == (len(columns) == 1)


def test_nearness_catches_a_copy_whose_rare_category_is_pooled():
    columns = [Column("pay", False), Column("job", True, pooled=1)]
    training = np.float32([[10, UNLISTED], [20, 0], [30, np.nan]])
    samples = np.float32([[10, 1], [10, np.nan], [20, 1], [30, 1]])
    result = finished(Nearness(Comparison(columns, samples, training, training, seed=0), training)).result()
    assert result.copies.samples == 1 / 4
