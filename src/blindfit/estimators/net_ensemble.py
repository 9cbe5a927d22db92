"""One net for each fold, all trained at once."""

from typing import Any

from blindfit.estimators.base import SearchModel
from blindfit.estimators.table_model import TableClassifier, TableRegressor
from blindfit.learners.nets import Nets
from blindfit.runtime.options import layer_sizes
from blindfit.search.candidate import Candidate
from blindfit.search.options import Options

_FEWEST_STEPS = 150
_MOST_STEPS = 4000


class _NetEnsemble(SearchModel):
    def __init__(
        self,
        *,
        hidden_layer_sizes: tuple[int, ...] = (128, 128),
        activation: str = "silu",
        input_noise: float = 0.0,
        periodic_embeddings: int = 0,
        dropout: float = 0.0,
        batch_norm: bool = False,
        loss: str = "mse",
        optimizer: str = "adam",
        learning_rate: float = 0.01,
        weight_decay: float = 0.1,
        batch_size: int = 128,
        max_epochs: int | None = None,
        positive: Any = None,
        cv: Any = 5,
        categorical_features: Any = None,
        keep_features: Any = None,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.input_noise = input_noise
        self.periodic_embeddings = periodic_embeddings
        self.dropout = dropout
        self.batch_norm = batch_norm
        self.loss = loss
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.positive = positive
        self.cv = cv
        self.categorical_features = categorical_features
        self.keep_features = keep_features
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def as_learner(self) -> Nets:
        """These settings, as the search trains them."""
        automatic = self.max_epochs is None
        return Nets(
            hidden=layer_sizes("hidden_layer_sizes", self.hidden_layer_sizes, allow_none=True),
            activation=self.activation,
            input_noise=self.input_noise,
            periodic=self.periodic_embeddings,
            dropout=self.dropout,
            batch_norm=self.batch_norm,
            loss=self.loss,
            optimizer=self.optimizer,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            batch_size=self.batch_size,
            epochs=80 if self.max_epochs is None else self.max_epochs,
            min_steps=_FEWEST_STEPS if automatic else 1,
            max_steps=_MOST_STEPS if automatic else None,
        )

    def _options(self) -> Options:
        return Options(
            candidates=[Candidate("nets", "standard", self.as_learner())],
            cv=self.cv,
            device=self.device,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
        )


class NetEnsembleClassifier(_NetEnsemble, TableClassifier):
    """The mean of one net for each fold, on standardised columns, calibrated out of fold.

    Args:
        hidden_layer_sizes: The width of each hidden layer.
        activation: "silu", "relu", "abs", "tanh" or "sigmoid".
        input_noise: The standard deviation of Gaussian noise on the inputs during training.
        periodic_embeddings: How many sine waves of learned frequency to add for each column.
        dropout: The share of hidden units dropped at each step.
        batch_norm: Normalise each hidden layer over the batch.
        loss: "mse" or "mae", for regression. Classes always use cross-entropy.
        optimizer: "adam", "adamax", "adagrad", "adadelta", "rmsprop" or "sgd".
        learning_rate: The peak of a one-cycle schedule.
        max_epochs: Passes over the rows. By default 80, within 150 to 4,000 steps.

    The other options and the attributes are those of `BlindfitClassifier`.
    """

    _task = "classification"


class NetEnsembleRegressor(_NetEnsemble, TableRegressor):
    """The mean of one net for each fold. The options are those of `NetEnsembleClassifier`."""

    _task = "regression"
