"""Pretrained encoders, as scikit-learn transformers."""

import os
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from blindfit.arrays import Array
from blindfit.errors import BlindfitWarning, InputError
from blindfit.tables.encoders.choice import encoder_for
from blindfit.tables.encoders.encoder import Encoder, Wish
from blindfit.tables.encoders.files import DEFAULTS, Kind
from blindfit.tables.encoders.pooling import E5_PROMPT
from blindfit.tables.encoders.vocabulary import is_unreadable
from blindfit.tables.schema import Schema

_USUAL = E5_PROMPT, "int8"


class _Pretrained(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    kind: ClassVar[Kind]

    def __init__(self, name: str | os.PathLike[str] | Encoder | None = None) -> None:
        self.name = name

    @property
    def wish(self) -> Wish:
        return Wish(self.kind, **self.get_params(deep=False))

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Find the encoder, and download it if need be. `X` only settles which is the default."""
        cells = [] if X is None or self.name is not None else [np.asarray(X, object).ravel()]
        self.encoder_, notices = encoder_for(self.wish, self._column(X), cells)
        for notice in notices:
            warnings.warn(notice, BlindfitWarning, stacklevel=2)
        self._n_features_out = sum(self.encoder_.widths)
        return self

    def transform(self, X: Any) -> Array:
        """A float32 row of length 1 for each cell of one column, and zeros for an empty cell."""
        check_is_fitted(self)
        cells = np.asarray(X, object)
        if not cells.ndim or cells.shape[1:] not in ((), (1,)):
            raise InputError(
                f"{type(self).__name__} takes one column, such as a list; got shape {cells.shape}."
            )
        vectors = self.encoder_.encode(self._column(X), cells.ravel().tolist())
        if count := np.count_nonzero(is_unreadable(vectors[:, : self.encoder_.length])):
            warnings.warn(
                f"The encoder {self.encoder_.name!r} cannot read {count:,} of {len(cells):,} "
                "texts, so their vectors mean little. Name an encoder of their language.",
                BlindfitWarning,
                stacklevel=2,
            )
        return np.nan_to_num(vectors, copy=False)

    def _column(self, X: Any) -> str:
        return str(getattr(X, "name", None) or next(iter(getattr(X, "columns", ())), self.kind))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class TextEncoder(_Pretrained):
    """Texts as unit vectors. Give it to an estimator as `encoders={"column": TextEncoder()}`.

    A long text is read in passages, whose vectors are averaged. Vectors are cached on disk.

    Args:
        name: A model on the Hugging Face hub, or a folder, with safetensors or ONNX weights. The
            default is "intfloat/e5-small-v2" for English, and for texts that it would not read,
            "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2".
        prompt: What goes before each text. The default is the encoder's own, such as "query: ".
        int8: Whether a BERT multiplies in 8 bits, which is about twice as fast on a CPU. By
            default the two default encoders do, unless there is a GPU.
        views: Whether the vector is followed by further views of the text: two from a middle
            layer, and its hashed words. By default an estimator learns from them, and `transform`
            leaves them out.
    """

    kind = "text"

    def __init__(
        self,
        name: str | os.PathLike[str] | Encoder | None = None,
        *,
        prompt: str | None = None,
        int8: bool | None = None,
        views: bool | None = None,
    ) -> None:
        self.name, self.prompt, self.int8, self.views = name, prompt, int8, views


class ImageEncoder(_Pretrained):
    """Paths to pictures as unit vectors. Give it as `encoders={"column": ImageEncoder()}`.

    A picture is turned upright, and set on a backdrop that shows it. Vectors are cached on disk.

    Args:
        name: A model on the Hugging Face hub, or a folder, with safetensors weights. The default
            is "facebook/dinov2-small".
    """

    kind = "image"


def encoders_of(schema: Schema) -> dict[Any, Any] | None:
    """The `encoders` with which an estimator fits these columns again."""
    found = {}
    for position, column in enumerate(schema.columns):
        if encoder := column.encoder:
            # The default is chosen anew, in case the new texts are in another language.
            is_usual = encoder.version == 1 or (encoder.prompt, encoder.form) == _USUAL
            name = None if is_usual and encoder.name == DEFAULTS[encoder.kind] else encoder
            kind = TextEncoder if encoder.kind == "text" else ImageEncoder
            declined = kind is TextEncoder and encoder.version > 1 and not encoder.views
            own = TextEncoder(name, views=False) if declined else kind(name)
            found[column.name if schema.named else position] = own
    return found or None
