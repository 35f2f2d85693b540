import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from hypnic.client.estimators import RBMClassifier, RBMTransformer
from tests.deployments import bars

QUICK = {"batch_size": 20, "random_state": 0}


def test_a_pipeline_learns_from_a_frame_with_text_and_gaps(client, people):
    rows = people[["height", "marker", "age"]].copy()
    rows.loc[::7, "height"] = np.nan
    datasets = len(list(client.datasets.list()))
    features = RBMTransformer(32, epochs=100, client=client, **QUICK).set_output(transform="pandas")
    pipeline = make_pipeline(features, LogisticRegression()).fit(rows[:300], people.label[:300])
    assert pipeline.score(rows[300:], people.label[300:]) > 0.95
    assert list(features.transform(rows[:1])) == [f"rbmtransformer{unit}" for unit in range(32)]
    assert len(list(client.datasets.list())) == datasets


def test_a_search_finds_the_better_classifier_which_can_be_pickled(admin, key, monkeypatch):
    monkeypatch.setenv("HYPNIC_URL", admin.url)
    monkeypatch.setenv("HYPNIC_API_KEY", key)
    images, labels = bars(400)
    rows = images.reshape(-1, 16)
    pipeline = make_pipeline(MinMaxScaler(), RBMClassifier(epochs=80, **QUICK))
    search = GridSearchCV(pipeline, {"rbmclassifier__hidden": [1, 32]}, cv=2, error_score="raise").fit(rows, labels)
    assert search.best_params_ == {"rbmclassifier__hidden": 32}
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert best.classes_.tolist() == ["across", "down"]
    assert best.score(rows, labels) > 0.9
    np.testing.assert_allclose(best.predict_proba(rows).sum(1), 1)
    with pytest.raises(ValueError, match="16 features"):
        best[-1].predict(rows[:, 1:])


def test_an_estimator_must_be_fitted_first():
    with pytest.raises(NotFittedError):
        RBMClassifier().predict([[0, 1]])
