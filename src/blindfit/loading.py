"""A model file back into an estimator."""

import os
import reprlib
import sys
from dataclasses import replace
from importlib import import_module
from typing import Any, SupportsIndex

from blindfit.errors import InputError
from blindfit.inference.archive import read_archive
from blindfit.model.predicting_model import PredictingModel
from blindfit.model.storage import ModelFile

# A file names its kind, and only these modules are ever imported for it.
KINDS = {
    "BlindfitClassifier": "blindfit.estimators",
    "BlindfitRegressor": "blindfit.estimators",
    "NetEnsembleClassifier": "blindfit.estimators",
    "NetEnsembleRegressor": "blindfit.estimators",
    "Jahrer": "blindfit.recipes",
    "JahrerRegressor": "blindfit.recipes",
    "Romaszko": "blindfit.recipes",
    "TableClassifier": "blindfit.estimators.table_model",
    "TableRegressor": "blindfit.estimators.table_model",
}


def load(path: str | os.PathLike[str], *, encoder: Any = None) -> Any:
    """Open a model file as the fitted estimator that saved it.

    No code from the file is run, and everything in it is checked first. Parameters that are not
    plain data, such as a splitter or a `Candidate`, come back as their defaults. Encoders are kept.

    If scikit-learn has not been imported yet, that waits until you do more than predict.

    Args:
        path: The file.
        encoder: For a model with a text or image column: its encoder's name or folder, or a list
            of them. It is needed only if the encoder has moved, or is not a default and is not on
            this machine yet. It must have the weights that the model was fitted with.

    Raises:
        InputError: The file is missing, truncated, altered, not a model, of a newer format, or
            past a limit. The message says which.
    """
    with read_archive(path) as (manifest, arrays):
        stored = ModelFile.read(manifest, arrays)
        if stored.kind not in KINDS:
            raise InputError(f"{reprlib.repr(stored.kind)} is not a kind of model.")
        if (fitted := stored.fitted).has_several:
            if KINDS[stored.kind] != "blindfit.estimators":
                raise InputError("This kind of model cannot have several targets.")
        elif stored.kind.endswith("Regressor") == bool(fitted.head.classes):
            raise InputError("The classes disagree with the kind of model.")
    if encoder is not None:
        fitted = replace(fitted, schema=fitted.schema.with_encoders(encoder))
    model = type(stored.kind, (_Deferred,), {})()
    vars(model).update(fitted_=fitted, _stored=stored)
    return _completed(model) if "sklearn" in sys.modules else model


class _Deferred(PredictingModel):
    """A loaded model that predicts, and turns into its estimator when anything else is asked.

    An estimator's class needs scikit-learn, whose import takes longer than all the rest.
    """

    def __getattr__(self, name: str) -> Any:
        return getattr(_completed(self), name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For `isinstance` and `dir`."""
        return _class_of(type(self).__name__)

    def __repr__(self) -> str:
        return repr(_completed(self))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return _completed(self).__reduce_ex__(protocol)


def _class_of(kind: str) -> type:
    return getattr(import_module(KINDS[kind]), kind)  # type: ignore[no-any-return]


def _completed(model: _Deferred) -> Any:
    """The same object, as an instance of its estimator's class and with its parameters."""
    from blindfit.features.encoders import encoders_of

    if stored := vars(model).get("_stored"):  # Another thread may have come first.
        blank = _class_of(stored.kind)()
        known = stored.parameters | {"encoders": encoders_of(model.fitted_.schema)}
        for name, default in blank.get_params(deep=False).items():
            vars(model).setdefault(name, known.get(name, default))
        vars(object)["__class__"].__set__(model, type(blank))  # Past the property above.
        vars(model).pop("_stored", None)
    return model
