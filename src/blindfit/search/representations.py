"""The built-in representations, by name."""

from typing import Any

from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection

from blindfit.errors import InputError
from blindfit.features.autoencoder import DenoisingAutoencoder
from blindfit.features.derivative import Derivative
from blindfit.features.gauss_rank import GaussRank
from blindfit.features.scaling import RobustStandardizer
from blindfit.features.sparse_filtering import SparseFiltering
from blindfit.features.term_weights import TermWeights
from blindfit.features.topics import Topics
from blindfit.features.whitening import Whitening

_STANDARD = RobustStandardizer(scale="std")
_UNCLIPPED = RobustStandardizer(scale="std", soft_clip=False)
_RANGE = RobustStandardizer(scale="range")
_RANKED = (GaussRank(), _STANDARD)
# One decomposition, from which each whitening takes its own count and exponent.
_COMPONENTS = (_UNCLIPPED, Whitening(n_components=160, exponent=0.0))

REPRESENTATIONS: dict[str, Any] = {
    "standard": _STANDARD,
    "unclipped": _UNCLIPPED,
    "robust": RobustStandardizer(),
    "range": _RANGE,
    "gauss_rank": make_pipeline(*_RANKED),
    "leading_6": make_pipeline(*_COMPONENTS, Whitening(n_components=6, exponent=0.0)),
    "whitened": make_pipeline(*_COMPONENTS, Whitening(n_components=32, exponent=0.4)),
    "directions_100": make_pipeline(
        *_COMPONENTS, Whitening(n_components=100, exponent=0.35, normalize=True)
    ),
    "directions_160": make_pipeline(
        *_COMPONENTS, Whitening(n_components=160, exponent=0.2, normalize=True)
    ),
    "directions_48": make_pipeline(
        _RANGE, Whitening(n_components=48, exponent=0.2, normalize=True)
    ),
    "range_160": make_pipeline(_RANGE, Whitening(n_components=160, exponent=0.1, normalize=True)),
    "angles_48": Whitening(n_components=48, exponent=0.2, normalize=True),
    "angles_160": Whitening(n_components=160, exponent=0.1, normalize=True),
    "derivative": make_pipeline(Derivative(), _UNCLIPPED),
    "sparse_filtering": make_pipeline(
        *_COMPONENTS, Whitening(exponent=0.35), SparseFiltering(256, max_iter=50), _STANDARD
    ),
    "autoencoder": make_pipeline(*_RANKED, DenoisingAutoencoder((128, 128), max_epochs=10), _RANGE),
    "random_projection": make_pipeline(_STANDARD, GaussianRandomProjection(64), _STANDARD),
    "tf_idf": TermWeights(),
    "topics": make_pipeline(
        TermWeights(), Topics(), Whitening(n_components=100, exponent=0.0, normalize=True)
    ),
}
_DESCRIPTIONS = {
    "standard": "standardised columns",
    "unclipped": "the columns as they are",
    "robust": "robustly scaled columns",
    "range": "columns scaled by range",
    "gauss_rank": "ranked columns",
    "leading_6": "6 principal components",
    "whitened": "32 principal components",
    "directions_48": "48 components, rows normalised",
    "directions_100": "100 components, rows normalised",
    "directions_160": "160 components, rows normalised",
    "range_160": "160 components by range, rows normalised",
    "angles_48": "48 components of the vectors",
    "angles_160": "160 components of the vectors",
    "derivative": "the spectrum's slope",
    "sparse_filtering": "sparse filters",
    "autoencoder": "an autoencoder's features",
    "random_projection": "random mixtures of the columns",
    "tf_idf": "TF-IDF weights",
    "topics": "100 topics",
}


def describe_representation(name: str) -> str:
    return _DESCRIPTIONS.get(name, name)


def find_representation(representation: Any) -> Any:
    """The transformer that a built-in name stands for; anything else is returned as it is."""
    if isinstance(representation, str) and representation not in REPRESENTATIONS:
        raise InputError(
            f"There is no representation {representation!r}. Use one of "
            f"{', '.join(REPRESENTATIONS)}."
        )
    return REPRESENTATIONS[representation] if isinstance(representation, str) else representation
