"""A tuned candidate as a JSON file. Reading one builds only known classes, and runs no code."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection, SparseRandomProjection

from blindfit.errors import InputError
from blindfit.features.autoencoder import DenoisingAutoencoder
from blindfit.features.sparse_filtering import SparseFiltering
from blindfit.learners.nets import Nets
from blindfit.problem.representations import pipeline_steps
from blindfit.runtime.atomic import replacing
from blindfit.search.candidate import Candidate
from blindfit.search.representations import REPRESENTATIONS, find_representation
from blindfit.studies.spaces import SCALERS

FORMAT_VERSION = 1
_MAX_BYTES = 2**20


def save_candidate(candidate: Candidate, path: str | os.PathLike[str]) -> None:
    """Write what `tune` returned, for `load_candidate` or `blindfit fit --candidates`."""
    if not isinstance(candidate.learner, Nets):
        raise InputError("Only a candidate that `tune` returned can be saved. Pickle this one.")
    representation = candidate.representation
    if representation is not None and not isinstance(representation, str):
        representation = [_described(step) for step in pipeline_steps(representation)]
    content = {
        "blindfit_candidate": FORMAT_VERSION,
        "name": candidate.name,
        "representation": representation,
        "nets": asdict(candidate.learner),
    }
    try:
        text = json.dumps(content, indent=2)
    except TypeError as error:
        raise InputError(f"This candidate has a setting that is not plain data: {error}.") from None
    with replacing(path) as scratch:
        scratch.write_text(text + "\n", "utf-8")


def load_candidate(path: str | os.PathLike[str]) -> Candidate:
    """Read a file that `save_candidate` or `blindfit tune` wrote."""
    try:
        with Path(path).open("rb") as file:
            content = json.loads(file.read(_MAX_BYTES))
        if content["blindfit_candidate"] > FORMAT_VERSION:
            raise InputError("it is from a newer blindfit")
        representation = content["representation"]
        if isinstance(representation, str):
            find_representation(representation)
        elif representation is not None:
            kinds = _known_transformers()
            steps = [kinds[step["class"]](**_tupled(step["options"])) for step in representation]
            representation = make_pipeline(*steps)
        return Candidate(
            str(content["name"]), representation, Nets(**_tupled(content["nets"])), is_tuned=True
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"unknown or missing {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"{os.fspath(path)!r} cannot be read as a candidate: {cause.rstrip('.')}. Give a file "
            "that `blindfit tune -o` wrote."
        ) from None


def _known_transformers() -> dict[str, type]:
    built_in = (find_representation(name) for name in REPRESENTATIONS)
    kinds: set[type] = {type(step) for each in built_in for step in pipeline_steps(each)}
    kinds |= {DenoisingAutoencoder, SparseFiltering}
    kinds |= {GaussianRandomProjection, SparseRandomProjection, *filter(None, SCALERS.values())}
    return {kind.__name__: kind for kind in kinds}


def _described(step: Any) -> dict[str, Any]:
    name = type(step).__name__
    if type(step) not in _known_transformers().values():
        raise InputError(f"{name} is not one of blindfit's transformers. Pickle this candidate.")
    return {"class": name, "options": step.get_params(deep=False)}


def _tupled(options: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in options.items()}
