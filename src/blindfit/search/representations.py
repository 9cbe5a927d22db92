"""The built-in representations, by name."""

from typing import Any

from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection

from blindfit.errors import InputError
from blindfit.features.autoencoder import DenoisingAutoencoder
from blindfit.features.gauss_rank import GaussRank
from blindfit.features.scaling import RobustStandardizer, Steps
from blindfit.features.sparse_filtering import SparseFiltering
from blindfit.features.spectra import Derivative, ScatterCorrection
from blindfit.features.terms import TermWeights, Topics
from blindfit.features.vectors import Balance
from blindfit.features.whitening import Rewhitening, Whitening

_STANDARD = RobustStandardizer(scale="std")
_UNCLIPPED = RobustStandardizer(scale="std", soft_clip=False)
_RANGE = RobustStandardizer(scale="range")
_MIXED = Balance()
_RANKED = (GaussRank(), _STANDARD)
# One decomposition for each scaling, from which a whitening takes its own count and exponent.
_ROTATION = Whitening(n_components=160, exponent=0.0)
_COMPONENTS = (_UNCLIPPED, _ROTATION)
_SLOPE, _SNV = (Derivative(), _UNCLIPPED), ScatterCorrection()
_BANDS = Whitening(n_components=48, exponent=0.3)


def _directions(count: int, exponent: float, *scaling: Any) -> Any:
    leading = Rewhitening(n_components=count, exponent=exponent, normalize=True)
    return make_pipeline(*scaling, _ROTATION, leading)


REPRESENTATIONS: dict[str, Any] = {
    "standard": _STANDARD,
    "unclipped": _UNCLIPPED,
    "robust": RobustStandardizer(),
    "range": _RANGE,
    "gauss_rank": make_pipeline(*_RANKED),
    "steps": Steps(),
    "leading_6": make_pipeline(*_COMPONENTS, Rewhitening(n_components=6, exponent=0.0)),
    "whitened": make_pipeline(*_COMPONENTS, Rewhitening(n_components=32, exponent=0.4)),
    "directions_100": _directions(100, 0.35, _UNCLIPPED),
    "directions_160": _directions(160, 0.2, _UNCLIPPED),
    "directions_48": _directions(48, 0.2, _RANGE),
    "range_160": _directions(160, 0.1, _RANGE),
    "angles_48": _directions(48, 0.2),
    "angles_160": _directions(160, 0.1),
    "derivative": make_pipeline(*_SLOPE),
    "snv": _SNV,
    "msc": ScatterCorrection(method="msc"),
    "slope_48": make_pipeline(*_SLOPE, _BANDS),
    "snv_slope_48": make_pipeline(_SNV, *_SLOPE, _BANDS),
    "vectors": Balance(others=False),
    "mixed": _MIXED,
    "mixed_48": _directions(48, 0.2, _MIXED),
    "mixed_160": _directions(160, 0.1, _MIXED),
    "columns_first": Balance(n_components=8),
    "sparse_filtering": make_pipeline(
        *_COMPONENTS, Rewhitening(exponent=0.35), SparseFiltering(256, max_iter=50), _STANDARD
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
    "steps": "steps along each column",
    "leading_6": "6 principal components",
    "whitened": "32 principal components",
    "directions_48": "48 components, rows normalised",
    "directions_100": "100 components, rows normalised",
    "directions_160": "160 components, rows normalised",
    "range_160": "160 components by range, rows normalised",
    "angles_48": "48 components of the vectors",
    "angles_160": "160 components of the vectors",
    "vectors": "the texts or pictures alone",
    "mixed": "vectors weighed against the other columns",
    "mixed_48": "48 components of vectors and columns",
    "mixed_160": "160 components of vectors and columns",
    "columns_first": "the columns and 8 components of each vector",
    "derivative": "the spectrum's slope",
    "snv": "scatter-corrected spectra (SNV)",
    "msc": "scatter-corrected spectra (MSC)",
    "slope_48": "48 components of the spectrum's slope",
    "snv_slope_48": "48 components of the slope after SNV",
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
