import numpy as np
import pandas as pd
import pytest

from blindfit.problem.dataset import prepare
from blindfit.problem.drift import drift_notices


@pytest.mark.parametrize("columns", [["day"], ["day", "x"]])
@pytest.mark.parametrize("trend", [0, 5])
def test_a_trend_along_a_date_is_noticed_with_or_without_other_columns(columns, trend):
    rng = np.random.default_rng(0)
    days, x = rng.permutation(200), rng.normal(size=200)
    X = pd.DataFrame({"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"), "x": x})
    notices = drift_notices(prepare(X[columns], x + trend * days / 200, task="regression"))
    assert ["changes along 'day'" in notice for notice in notices] == [True] * bool(trend)
