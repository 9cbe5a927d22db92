"""One sigmoid net, updated after every row as the FANN library does."""

from typing import Any, Self

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.evaluator import evaluate
from blindfit.inference.rows import Affine
from blindfit.learners.sigmoid_net_training import SigmoidNet
from blindfit.runtime.options import draw_seed, layer_sizes, number_between, whole_number
from blindfit.runtime.threads import limited

_PRECISIONS = [np.float64, np.float32]


class SigmoidNetClassifier(ClassifierMixin, BaseEstimator):
    """Sigmoid units throughout, one output a class, trained by FANN's incremental rule.

    An output's error d becomes ``ln((1 + d) / (1 - d))``, and the weights move after every row.
    They start uniform in (-0.1, 0.1). As in FANN, rows go in the order given and columns are not
    scaled, so shuffle a table that is sorted by class, and scale columns to about 1.

    Args:
        hidden_layer_sizes: The units in each hidden layer; () for none.
        learning_rate: The step size.
        max_epochs: Passes over the rows. All are run, unless validation rows are given.
        random_state: Seeds the starting weights.

    Attributes:
        coefs_: Each layer's weights, of shape (inputs, units).
        intercepts_: Each layer's biases.
        best_epoch_: The epoch whose weights were kept, counted from 1.
        validation_scores_: The validation accuracy after each epoch; empty without such rows.

    Examples:
        >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["no", "yes", "yes", "yes"]
        >>> SigmoidNetClassifier((), random_state=0).fit(X, y).predict([[0, 0], [1, 1]]).tolist()
        ['no', 'yes']
    """

    def __init__(
        self,
        hidden_layer_sizes: int | tuple[int, ...] = (100,),
        *,
        learning_rate: float = 0.3,
        max_epochs: int = 100,
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, validation: tuple[Any, Any] | None = None) -> Self:
        """Learn from rows of shape (n, d).

        With `validation=(X, y)`, the most accurate epoch on those rows is kept, the first on
        ties, and training stops if they are all right.
        """
        hidden = layer_sizes("hidden_layer_sizes", self.hidden_layer_sizes, allow_none=True)
        rate = number_between("learning_rate", self.learning_rate, 0)
        epochs = whole_number("max_epochs", self.max_epochs)
        X, y = validate_data(self, X, y, dtype=_PRECISIONS)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        net = SigmoidNet((X.shape[1], *hidden, len(self.classes_)), rate, epochs)
        net.require_memory()
        held_out = None if validation is None else self._validation_rows(*validation)
        # The products are too small to gain from threads.
        with limited(1):
            kept = net.train(X, codes, draw_seed(self.random_state), held_out)
        layers = [part for part in kept.operation.parts if isinstance(part, Affine)]
        if not all(np.isfinite(layer.weight).all() for layer in layers):
            raise InputError("The net's weights overflowed. Scale the columns to about 1.")
        self.operation_ = kept.operation
        self.coefs_ = [layer.weight for layer in layers]
        self.intercepts_ = [layer.bias for layer in layers]
        self.best_epoch_ = kept.epoch
        self.validation_scores_ = (kept.guesses == held_out[1]).mean(1).tolist() if held_out else []
        return self

    def predict_proba(self, X: Any) -> Array:
        """The outputs over their sum, of shape (n, classes)."""
        probabilities: Array = softmax(log_expit(self._sums(X)), axis=1)
        return probabilities

    def predict(self, X: Any) -> Array:
        """The class whose output is largest."""
        codes = self._sums(X).argmax(axis=1)
        labels: Array = self.classes_[codes]
        return labels

    def _sums(self, X: Any) -> Array:
        check_is_fitted(self, "operation_")
        return evaluate(self.operation_, validate_data(self, X, reset=False, dtype=_PRECISIONS))

    def _validation_rows(self, X: Any, y: Any) -> tuple[Array, Array]:
        X, y = validate_data(self, X, y, reset=False, dtype=np.float32)
        codes = {label: code for code, label in enumerate(self.classes_.tolist())}
        for label in y.tolist():
            if label not in codes:
                raise InputError(
                    f"The validation label {label!r} is not among the training labels. Give "
                    "both in one form, with every class in the training rows."
                )
        return X, np.array([codes[label] for label in y.tolist()])
