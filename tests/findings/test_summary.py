from dataclasses import replace

import pytest

from blindfit.findings.estimate import Estimate, Gain
from blindfit.findings.leaderboard import leaderboard
from blindfit.findings.summary import Summary

SUMMARY = Summary(
    n_labelled=300,
    n_unlabeled=1000,
    estimate=Estimate("accuracy", 0.9, 0.86, 0.93),
    baseline=0.5,
    learned=True,
    leaderboard=(),
    seconds=1.0,
)


@pytest.mark.parametrize(
    ("gain", "ending"),
    [
        (
            Gain(0.05, 0.02, 0.08),
            ". It was ahead of the best on 'standard': accuracy +0.05 "
            "(95% interval +0.02 to +0.08).",
        ),
        (
            Gain(0.01, -0.02, 0.04),
            ". It was not clearly ahead of the best on 'standard': accuracy +0.01 "
            "(95% interval -0.02 to +0.04).",
        ),
        (None, "."),
    ],
)
def test_a_representation_leads_only_if_its_interval_excludes_zero(gain, ending):
    summary = replace(
        SUMMARY,
        representation="gauss_rank",
        rival_representation="standard",
        representation_gain=gain,
    )
    assert leaderboard(summary).remarks[1] == f"The best method worked on 'gauss_rank'{ending}"


@pytest.mark.parametrize(
    ("gain", "verdict"),
    [
        (Gain(0.05, 0.02, 0.08), "helped:"),
        (Gain(0.01, -0.02, 0.04), "made no clear difference:"),
        (Gain(-0.01, -0.04, 0.02), "did not help:"),
        (Gain(0, 0, 0), "did not help: accuracy is the same without them."),
        (Gain(0.01, -5e-12, 0.02), "made no clear difference: accuracy +0.01 (95% interval 0 to"),
        (None, "were used only to prepare the columns."),
    ],
)
def test_the_verdict_on_unlabelled_rows_follows_the_interval(gain, verdict):
    finding = replace(SUMMARY, unlabeled_gain=gain).findings()[-1]
    assert finding.startswith(f"The unlabelled rows {verdict}")
