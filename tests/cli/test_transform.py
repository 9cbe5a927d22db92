import numpy as np
import polars as pl
import pytest

from blindfit.features.gauss_rank import GaussRank
from blindfit.io import table as table_module
from blindfit.problem.representations import Representations
from blindfit.search.representations import REPRESENTATIONS


def test_numbers_are_ranked_in_place_and_the_rest_is_copied(run):
    run("transform train.csv --id id --target count --drop day,ok --set output=erfinv -o t.csv")
    before, after = (pl.read_csv(name, infer_schema=False) for name in ("train.csv", "t.csv"))
    assert after.drop("dose").equals(before["id", "count", "site", "label"])
    expected = GaussRank(output="erfinv").fit_transform(before[["dose"]].cast(float).to_numpy())
    np.testing.assert_allclose(after[["dose"]].cast(float), expected)


def test_parquet_in_batches_fitted_on_another_file(run, monkeypatch):
    monkeypatch.setattr(table_module, "_BATCH_ROWS", 7)
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(30, 2)))
    frame.write_parquet("all.parquet")
    frame[:20].write_parquet("fit.parquet")
    run("transform all.parquet --fit-on fit.parquet -o t.parquet")
    expected = GaussRank().fit(frame[:20].to_numpy()).transform(frame.to_numpy())
    np.testing.assert_allclose(pl.read_parquet("t.parquet"), expected)


@pytest.mark.parametrize("name", ["whitening", "sparse_filtering", "random_projection"])
def test_new_columns_follow_the_copied_ones(run, name):
    rows = run(f"transform train.csv --id id --representation {name} --set n_components=2").rows
    assert list(rows[7])[:3] == ["id", "site", "label"]
    assert np.isfinite(np.array(list(rows[7].values())[3:], float)).tolist() == [True, True]


def test_an_unknown_setting_lists_the_known(run):
    assert "n_knots" in run("transform train.csv --set knots=3", status=2).stderr


@pytest.mark.parametrize("name", sorted(set(REPRESENTATIONS) - {"autoencoder", "sparse_filtering"}))
def test_a_name_of_the_search_gives_the_rows_that_the_search_sees(run, name):
    rows = np.random.default_rng(0).exponential(size=(60, 8))
    rows[3, 2] = np.nan
    pl.DataFrame(rows).write_parquet("rows.parquet")
    run(f"transform rows.parquet --representation {name} -o t.parquet")
    fitted = Representations([0] * 8, rows, rows[:0], store_rows=True)
    seen = fitted.view(REPRESENTATIONS[name]).labelled
    np.testing.assert_allclose(pl.read_parquet("t.parquet"), seen, atol=1e-4)


def test_a_setting_goes_to_the_last_step_that_has_it(run):
    pl.DataFrame(np.random.default_rng(0).normal(size=(30, 8))).write_parquet("rows.parquet")
    assert len(run("transform rows.parquet --representation whitened").rows[0]) == 8
    line = "transform rows.parquet --representation whitened --set n_components=2"
    assert len(run(line).rows[0]) == 2
