import numpy as np
import pytest

from hypnic.measures.labels import Answers, label_quality


def quality(classes, labels, probabilities, weights=None):
    labels = np.array(labels)
    probabilities = np.array(probabilities)
    weights = np.ones(len(labels)) if weights is None else np.array(weights, float)
    choices = Answers(labels, weights, probabilities.argmax(1))
    return label_quality(classes, choices, Answers(labels, weights, probabilities))


FRAUD = np.array([0.1, 0.2, 0.3, 0.4, 0.35])
PROBABILITIES = np.stack([1 - FRAUD, FRAUD], 1)


def test_a_rare_class_that_is_never_chosen_shows_in_recall_though_not_in_the_error_rate():
    result = quality(["fine", "fraud"], [0, 0, 0, 0, 1], PROBABILITIES)
    fine, fraud = result.by_class

    assert result.commonest == "fine"
    assert [result.error_rate.model, result.error_rate.guess] == pytest.approx([0.2, 0.2])
    assert (fine.recall.model, fraud.recall.model, result.recall.model) == (1, 0, 0.5)
    assert (fine.recall.guess, fraud.recall.guess) == (1, 0)
    assert (fraud.rows, fraud.auc.model, fraud.auc.guess) == (1, 0.75, 0.5)
    assert (fraud.average_precision.model, fraud.average_precision.guess) == (0.5, 0.2)


def test_a_weight_counts_as_so_many_rows():
    labels = np.array([0, 0, 1, 0, 1])
    counts = [1, 1, 4, 2, 1]
    weighted = quality([0, 1], labels, PROBABILITIES, counts)
    repeated = quality([0, 1], labels.repeat(counts), PROBABILITIES.repeat(counts, 0))
    assert weighted.commonest == 1
    for name in ("error_rate", "recall", "auc", "average_precision"):
        assert dict(getattr(weighted, name)) == pytest.approx(dict(getattr(repeated, name)))


def test_rows_of_one_class_have_a_recall_and_no_auc():
    result = quality(["fine", "fraud"], [0] * 5, PROBABILITIES)
    assert ([each.label for each in result.by_class], result.recall.model, result.auc.model) == (["fine"], 1, None)
