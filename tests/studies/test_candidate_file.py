import json

import numpy as np
import pytest
from sklearn.preprocessing import FunctionTransformer

from blindfit import BlindfitRegressor, Candidate, InputError, load
from blindfit.learners.nets import Nets
from blindfit.problem.representations import pipeline_steps
from blindfit.search.representations import find_representation
from blindfit.studies import REPRESENTATIONS, load_candidate, save_candidate
from blindfit.studies.candidate_file import _described
from blindfit.studies.spaces import SCALERS, scaled

NETS = Nets(hidden=(7, 3), learning_rate=0.0123, epochs=2)


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("name", REPRESENTATIONS)
def test_whatever_tune_returns_comes_back_the_same(tmp_path, name, scaler):
    def described(candidate):
        return [
            _described(step)
            for step in pipeline_steps(find_representation(candidate.representation))
        ]

    saved = Candidate("tuned", scaled(name, scaler), NETS)
    save_candidate(saved, tmp_path / "best.json")
    loaded = load_candidate(tmp_path / "best.json")
    assert (loaded.name, loaded.learner, described(loaded)) == ("tuned", NETS, described(saved))


def test_a_loaded_candidate_fits_as_the_saved_one_does(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 3))
    saved = Candidate("tuned", scaled("gauss_rank", "robust"), NETS, is_tuned=True)
    save_candidate(saved, tmp_path / "best.json")
    first, second = (
        BlindfitRegressor(candidates=[candidate], random_state=0).fit(X, X.sum(axis=1))
        for candidate in (saved, load_candidate(tmp_path / "best.json"))
    )
    second.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(X), first.predict(X))


def test_a_user_s_transformer_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="FunctionTransformer"):
        save_candidate(Candidate("own", FunctionTransformer(), NETS), tmp_path / "best.json")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"blindfit_candidate": 2}, "newer blindfit"),
        ({"representation": "gauss"}, "no representation 'gauss'"),
        ({"representation": [{"class": "Popen", "options": {}}]}, "unknown or missing 'Popen'"),
        ({"nets": {"hidden": [0]}}, "hidden layer"),
        ({"nets": {"colour": 1}}, "colour"),
        ({"nets": None}, "cannot be read"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, change, cause):
    path = tmp_path / "best.json"
    save_candidate(Candidate("tuned", None, NETS), path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=cause):
        load_candidate(path)
