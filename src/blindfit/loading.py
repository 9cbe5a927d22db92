"""A model file back into an estimator."""

import os
import reprlib
from dataclasses import replace
from importlib import import_module
from typing import Any

from blindfit.errors import InputError
from blindfit.features.encoders import encoders_of
from blindfit.inference.archive import read_archive
from blindfit.model import TableClassifier
from blindfit.model.several_storage import StoredTargets
from blindfit.model.storage import Stored

# A file names its kind, and only these modules are ever imported for it.
KINDS = {
    "BlindfitClassifier": "blindfit.estimators",
    "BlindfitRegressor": "blindfit.estimators",
    "NetEnsembleClassifier": "blindfit.estimators",
    "NetEnsembleRegressor": "blindfit.estimators",
    "Jahrer": "blindfit.recipes",
    "JahrerRegressor": "blindfit.recipes",
    "Romaszko": "blindfit.recipes",
    "TableClassifier": "blindfit.model",
    "TableRegressor": "blindfit.model",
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
        stored = (StoredTargets if "targets" in manifest else Stored).read(manifest, arrays)
        if stored.kind not in KINDS:
            raise InputError(f"{reprlib.repr(stored.kind)} is not a kind of model.")
        model = getattr(import_module(KINDS[stored.kind]), stored.kind)()
        if isinstance(stored, StoredTargets):
            if not hasattr(type(model), "targets_"):
                raise InputError("This kind of model cannot have several targets.")
        elif isinstance(model, TableClassifier) != (stored.classes is not None):
            raise InputError("The classes disagree with the kind of model.")
    for name in model.get_params(deep=False).keys() & stored.parameters.keys():
        setattr(model, name, stored.parameters[name])
    if encoder is not None:
        stored = replace(stored, schema=stored.schema.with_encoders(encoder))
    if "encoders" in model.get_params(deep=False):
        model.encoders = encoders_of(stored.schema)
    return model._adopt(stored)
