from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from blindfit import BlindfitClassifier
from blindfit.errors import BlindfitWarning
from blindfit.problem.copies import samples_of
from blindfit.problem.dataset import prepare
from blindfit.problem.problem import build_problem
from blindfit.problem.several_reading import prepare_several

SAMPLE = np.random.default_rng(0).permutation(np.arange(240) % 80)


def problem(X, time_column=None, **options):
    y = np.arange(X.shape[0]) % 2
    dataset = prepare(X, y, task="classification", keep_sparse=True, **options)
    return build_problem(dataset, cv=5, seed=0, time_column=time_column)


def copies(width=6, jitter=0.0, sample=SAMPLE):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(sample.max() + 1, width))[sample]
    return pd.DataFrame(rows + jitter * rng.normal(size=rows.shape)).add_prefix("x")


def are_the_samples(groups, sample=SAMPLE):
    return len(set(zip(groups, sample, strict=True))) == len(set(groups)) == len(set(sample))


TIME = pd.date_range("2024-01-01", periods=240, freq="h")
TURN = pd.Series(SAMPLE).groupby(SAMPLE).cumcount()
UNRELATED = copies(jitter=5.0)
TABLES = {
    "jitter": copies(jitter=0.01),
    "jitter, wide": copies(400, 0.05),
    "jitter and blanks": copies(jitter=0.01).mask(copies() > 1.5),
    "a timestamp": copies().assign(at=TIME),
    "a timestamp beside codes": (2 * copies(8)).round().assign(at=TIME),
    "a labeller": copies().assign(by=np.array(["Ann", "Bo", "Cy"])[TURN]),
    "all three": copies(jitter=0.01).assign(at=TIME, by=TURN),
    "two odd columns of four": copies(2).assign(at=TIME, by=TURN),
    "all three, in five columns": copies(3, 0.01).assign(at=TIME, by=TURN),
    "jitter that some samples have more of": copies(200, 0.12),
    "an id in words": UNRELATED.assign(tube=[f"T{n}" for n in SAMPLE]),
    "a number called an id": UNRELATED.assign(patient_id=SAMPLE),
}


@pytest.mark.parametrize("name", TABLES)
def test_the_rows_of_a_sample_share_a_fold(name):
    found = problem(TABLES[name])
    assert are_the_samples(found.groups) and not found.folds.split_up(SAMPLE)


@pytest.mark.parametrize("width", [2, 3, 4])
@pytest.mark.parametrize("seed", range(6))
def test_so_they_do_where_skewed_amounts_crowd_together(width, seed):
    rng = np.random.default_rng(seed)
    amounts = np.exp(1.3 * rng.normal(size=(80, width)))[SAMPLE]
    assert not problem(np.c_[amounts, rng.uniform(size=240)]).folds.split_up(SAMPLE)


@pytest.mark.parametrize("sizes", [[5] * 12, [8] * 9 + [1] * 31, [2] * 3 + [1] * 12])
def test_so_they_do_in_a_small_table_if_only_the_time_differs(sizes):
    sample = np.repeat(np.arange(len(sizes)), sizes)
    at = TIME[np.random.default_rng(0).permutation(len(sample))]
    assert are_the_samples(problem(copies(sample=sample).assign(at=at)).groups, sample)


def test_so_they_do_for_several_targets():
    y = np.random.default_rng(0).normal(size=(240, 2))
    dataset = prepare_several(TABLES["all three"], y, task="regression")
    assert not build_problem(dataset, cv=5, seed=0).folds.split_up(SAMPLE)


@pytest.mark.parametrize("is_one_of_several", [False, True])
def test_so_do_loose_replicates_that_share_a_measured_amount(is_one_of_several):
    X, y = copies(10, 0.3), copies(10).sum(axis=1).to_numpy()
    assert problem(X).groups is None
    if is_one_of_several:
        dataset = prepare_several(X, np.c_[X.x0, y], task="regression")
    else:
        dataset = prepare(X, y, task="regression")
    assert are_the_samples(build_problem(dataset, cv=5, seed=0).groups)


def test_so_they_do_in_a_sparse_table():
    rows = sparse.random_array((80, 10_000), density=0.003, format="csr", random_state=0)[SAMPLE]
    rows.data *= 1 + 0.01 * np.random.default_rng(0).normal(size=rows.nnz)
    assert (found := problem(rows)).is_sparse and are_the_samples(found.groups)


def test_so_they_do_among_more_rows_than_are_compared_at_once():
    sample = np.arange(4000) // 2
    assert are_the_samples(problem(copies(10, 0.01, sample)).groups, sample)


def test_rows_with_one_text_are_one_sample_unless_it_is_empty():
    vectors = copies(4).to_numpy() * (SAMPLE > 2)[:, None]
    data = prepare(UNRELATED.assign(text=list(vectors)), SAMPLE, task="regression")
    schema = SimpleNamespace(vector_spans=[(data.schema.columns[-1], range(6, 10))])
    wanted = np.where(SAMPLE > 2, SAMPLE, -1 - np.arange(240))
    assert are_the_samples(samples_of([data.X], schema), wanted)


def test_folds_in_time_order_do_not_train_on_a_sample_that_they_score():
    assert not problem(TABLES["a timestamp"], "at").folds.split_up(SAMPLE)


def test_samples_that_recur_all_the_time_stay_in_training():
    folds = problem(copies(sample=np.arange(240) % 20).assign(at=TIME), "at").folds
    assert folds.train[0].sum() == 120


def test_copies_join_their_groups():
    groups = problem(UNRELATED.iloc[np.r_[:60, 0]], groups=np.r_[:60, 59]).groups
    assert groups[0] == groups[59] == groups[60] != groups[1]


def test_samples_that_would_chain_all_groups_leave_them_as_given():
    assert are_the_samples(problem(TABLES["a labeller"], groups=TURN).groups, TURN)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.normal(size=(2000, 1)),
        lambda rng: rng.uniform(size=(2000, 2)),
        lambda rng: np.exp(2 * rng.normal(size=(500, 4))),
        lambda rng: rng.integers(3, size=(300, 3)),
        lambda rng: (rng.normal(size=(400, 1)) + 0.6 * rng.normal(size=(400, 12))).round(),
        lambda rng: np.c_[rng.integers(2, size=(500, 6)), rng.normal(size=500)],
        lambda rng: np.indices((5, 5, 4, 4)).reshape(4, -1).T,
        lambda rng: rng.normal(size=(500, 5)).cumsum(axis=0),
        lambda rng: rng.normal(size=(3, 8)).repeat(100, axis=0) + 0.01 * rng.normal(size=(300, 8)),
        lambda rng: UNRELATED.assign(town=rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 240)),
    ],
)
def test_rows_that_are_near_by_chance_are_no_sample(make):
    assert problem(make(np.random.default_rng(0))).groups is None


def test_a_tight_cluster_in_the_pool_is_no_sample():
    rows = copies(jitter=0.02, sample=np.arange(1000) % 10)
    found = problem(rows[:40], X_unlabeled=rows[40:])
    assert found.groups is None and len(found.with_new_rows(1000).pool) == 960


@pytest.mark.parametrize("name", ["jitter", "all three"])
def test_near_copies_of_labelled_rows_leave_the_pool(name):
    table = TABLES[name]
    is_labelled = (TURN == 0) & (SAMPLE < 50)
    found = problem(table[is_labelled], X_unlabeled=table[~is_labelled])
    assert np.array_equal(found.with_new_rows(1000).pool, found.pool[SAMPLE[~is_labelled] >= 50])


def test_near_copies_with_random_labels_promise_no_more_than_chance():
    y = np.random.default_rng(2).integers(2, size=80)[SAMPLE]
    model = BlindfitClassifier(preset="fast", candidates=["extra_trees"], random_state=0)
    with pytest.warns(BlindfitWarning, match="160 labelled rows are copies"):
        model.fit(TABLES["all three"], y)
    assert model.estimate_.low < 0.5 < model.estimate_.high and not model.summary_.learned
