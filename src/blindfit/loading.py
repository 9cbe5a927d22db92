"""A model file back into an estimator."""

import os
import reprlib
from dataclasses import replace
from importlib import import_module
from typing import Any

from sklearn.base import is_classifier
from sklearn.utils import get_tags

from blindfit.errors import InputError
from blindfit.features.encoders import encoders_of
from blindfit.inference.archive import read_archive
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
        model = getattr(import_module(KINDS[stored.kind]), stored.kind)()
        if (fitted := stored.fitted).has_several:
            if not get_tags(model).target_tags.multi_output:
                raise InputError("This kind of model cannot have several targets.")
        elif is_classifier(model) != bool(fitted.head.classes):
            raise InputError("The classes disagree with the kind of model.")
    for name in model.get_params(deep=False).keys() & stored.parameters.keys():
        setattr(model, name, stored.parameters[name])
    if encoder is not None:
        fitted = replace(fitted, schema=fitted.schema.with_encoders(encoder))
    if "encoders" in model.get_params(deep=False):
        model.encoders = encoders_of(fitted.schema)
    model.fitted_ = fitted
    return model
