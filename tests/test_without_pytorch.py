import subprocess
import sys

PROGRAM = """
import sys

class NoPyTorch:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, NoPyTorch())

import pytest
from sklearn.datasets import load_wine

import blindfit
from blindfit.backprop import trainer
from blindfit.features import sparse_filtering
from blindfit.recipes import Jahrer, Romaszko
from blindfit.runtime import device

# As on a machine with a GPU's driver, and with work that would repay bfloat16.
device._has_driver = lambda: True
trainer._BFLOAT16_WORK = sparse_filtering._BFLOAT16_WORK = 0

X, y = load_wine(return_X_y=True)
X = (X - X.mean(axis=0)) / X.std(axis=0)
names = ["linear", "lightgbm", "whitened_nets", "autoencoder_nets", "sparse_filtering_nets"]
search = blindfit.BlindfitClassifier(candidates=names, preset="fast", cv=2, random_state=0)
for model in (
    search,
    Jahrer(n_nets=1, n_folds=2, autoencoder_epochs=2, max_epochs=5, random_state=0),
    Romaszko(n_components=30, filter_iterations=10, n_folds=2, random_state=0),
):
    assert model.fit(X[::2], y[::2], X_unlabeled=X[1::2]).score(X[1::2], y[1::2]) > 0.7
assert not search.leaderboard_.status.str.startswith("failed").any()
blindfit.tune(X, y, space="fastml", n_trials=6, max_epochs=3, cv=2, random_state=0)

with pytest.raises(blindfit.InputError, match=r'pip install "blindfit.gpu."'):
    blindfit.SparseFiltering(device="cuda").fit(X)
"""


def test_the_search_the_recipes_and_the_studies_run_where_pytorch_cannot_be_imported():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
