"""scikit-learn estimators that train on a server. Nothing else in the client imports scikit-learn."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hypnic.client.client import Client
from hypnic.errors import HypnicError


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """Each parameter that is None is left to the server. `options` are any others that `Client.train` takes.

    With no `client` it finds its server as `Client()` does, and can then be pickled: it holds only its model's id.
    """

    model_id_: str

    def __init__(
        self,
        hidden: int | Sequence[int] | None = None,
        *,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        random_state: int | np.random.RandomState | None = None,
        options: Mapping[str, Any] | None = None,
        client: Client | None = None,
    ) -> None:
        self.hidden = hidden
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.options = options
        self.client = client

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags

    def _train(self, rows: Any, labels: NDArray[Any] | None, weights: Any) -> None:
        validate_data(self, rows, skip_check_array=True)
        check_consistent_length(rows, labels, weights)
        chosen: dict[str, Any] = {name: getattr(self, name) for name in ("epochs", "batch_size", "learning_rate")}
        if self.hidden is not None:
            chosen["hidden"] = np.ravel(self.hidden).tolist()
        if self.random_state is not None:
            chosen["seed"] = check_random_state(self.random_state).randint(2**31)
        options = {name: value for name, value in chosen.items() if value is not None} | dict(self.options or {})

        with self._connected() as client:
            model = client.train(rows, labels, weights=weights, progress=False, **options)
            self.model_id_ = model.id
            stored = client.models.get(model)
            self._n_features_out = stored.hidden[-1]
            with suppress(HypnicError):  # a search would leave a copy of the rows for each of its fits
                client.datasets.delete(str(client.jobs.get(str(stored.job)).dataset))

    def _call(self, call: str, rows: Any) -> Any:
        check_is_fitted(self, "model_id_")
        validate_data(self, rows, reset=False, skip_check_array=True)
        with self._connected() as client:
            return getattr(client.model(self.model_id_), call)(rows)

    @contextmanager
    def _connected(self) -> Iterator[Client]:
        if self.client is not None:
            yield self.client
            return
        with Client() as client:
            yield client


class RBMTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Estimator):  # type: ignore[misc]
    """Learns features with no labels: the top hidden layer of an RBM or, with several sizes in `hidden`, of a DBN."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._train(X, None, sample_weight)
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        return np.asarray(self._call("encode", X))

    def score_samples(self, X: Any) -> NDArray[np.float32]:
        """Return each row's negative free energy. The higher it is, the more familiar the row."""
        return -np.asarray(self._call("score", X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class RBMClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Learns the rows together with their labels. On the server, a label is its position in `classes_`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        classes, positions = np.unique(labels, return_inverse=True)
        self._train(X, positions, sample_weight)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        answer = self._call("classify", X)
        probabilities = np.zeros((len(answer.probabilities), len(self.classes_)))
        probabilities[:, answer.classes] = answer.probabilities
        return np.asarray(probabilities / probabilities.sum(1, keepdims=True))  # float32's rounding would show

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[likeliest])
