"""Pretrained encoders, as scikit-learn transformers."""

import os
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.tables.encoders.encoder import Encoder
from blindfit.tables.encoders.files import Kind


class _Pretrained(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    kind: ClassVar[Kind]

    def __init__(self, name: str | os.PathLike[str] | None = None) -> None:
        self.name = name

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Find the encoder, and download it if need be. Nothing is learned from `X`."""
        self.encoder_ = Encoder.named(self.kind, self.name)
        self._n_features_out = self.encoder_.length
        return self

    def transform(self, X: Any) -> Array:
        """A float32 row of length 1 for each cell of one column, and zeros for an empty cell."""
        check_is_fitted(self)
        cells = np.asarray(X, object)
        if not cells.ndim or cells.shape[1:] not in ((), (1,)):
            raise InputError(
                f"{type(self).__name__} takes one column, such as a list; got shape {cells.shape}."
            )
        name = getattr(X, "name", None) or next(iter(getattr(X, "columns", ())), self.kind)
        return np.nan_to_num(self.encoder_.encode(str(name), cells.ravel().tolist()), copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class TextEncoder(_Pretrained):
    """Texts as unit vectors. Give it to an estimator as `encoders={"column": TextEncoder()}`.

    A long text is read in passages, whose vectors are averaged. Vectors are cached on disk.

    Args:
        name: A model on the Hugging Face hub, or a folder, with safetensors weights. The default
            reads English. For other languages, give
            "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2".
    """

    kind = "text"


class ImageEncoder(_Pretrained):
    """Paths to pictures as unit vectors. Give it as `encoders={"column": ImageEncoder()}`.

    A picture is turned upright, and what is transparent becomes white. Vectors are cached on disk.

    Args:
        name: A model on the Hugging Face hub, or a folder, with safetensors weights. The default
            is "facebook/dinov2-small".
    """

    kind = "image"
