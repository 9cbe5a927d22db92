"""What each mechanism adds: the test error of the blend when it alone is left out.

Candidates train independently, so leaving one out needs a new blend but no new fit. Students do
depend on their teachers, so the other mechanisms are switched off in the search without students.
"""

from contextlib import contextmanager
from unittest import mock

import pandas as pd

from benchmarks.harness import SEEDS, error, fitted, geometric_mean
from benchmarks.manual import markdown
from blindfit.inference.evaluator import evaluate
from blindfit.learners.gaussian_process import GaussianProcess
from blindfit.learners.nets import Nets
from blindfit.search import run as stages


def _named(*names):
    return lambda candidate: candidate.name in names


def _learner(kind):
    return lambda candidate: isinstance(
        getattr(candidate.learner, "learner", candidate.learner), kind
    )


STUDENTS = {
    "self-training": _named("student", "graph_student", "mixup_student"),
    "shallow trees": _named("shallow_trees"),
    "the Gaussian mixture": _named("mixture"),
    "the graph student": _named("graph_student"),
    "the mixup student": _named("mixup_student"),
    "the sign-blind student": _named("student"),
}
CANDIDATES = {
    "kernels": _learner(GaussianProcess),
    "nets": _learner(Nets),
    "whitening": lambda c: str(c.representation).startswith(("whitened", "leading", "directions")),
    "GaussRank": lambda candidate: candidate.representation == "gauss_rank",
    "LightGBM": _named("lightgbm"),
    "extra trees": _named("extra_trees"),
    "the linear model": _named("linear"),
    "sign-blind nets": _named("mirror_nets"),
    "column screening": _named("screened_kernel"),
    "the square-root target": _named("root_kernel"),
    "the candidates for spectra": _named(
        "slope_kernel", "snv_kernel", "filter_ridge", "msc_ridge", "derivative_kernel", "pls"
    ),
}


@contextmanager
def watching():
    """Collect the state of each search that ends inside the block."""
    searches, estimate = [], stages.conclude

    def keep(search, *arguments):
        searches.append(search)
        return estimate(search, *arguments)

    with mock.patch.object(stages, "conclude", keep):
        yield searches


def errors(search, model, rows):
    """For each mechanism that ran: the test error without it, and with it."""
    encoded, members = model.schema_.encode(rows.X_test), search.in_blend()
    predictions = {
        id(member): evaluate(member.operation(search.problem), encoded) for member in members
    }

    def error_of(output):
        predicted = (
            model.classes_[output.argmax(axis=1)]
            if search.problem.target.n_classes
            else output[:, 0]
        )
        return error(rows.y_test, predicted)

    def blended(kept):
        return error_of(search.blend_of(kept).apply([predictions[id(member)] for member in kept]))

    found = {}
    teachers = [member for member in members if not member.is_student]
    for mechanisms, among in ((STUDENTS, members), (CANDIDATES, teachers)):
        with_all = blended(among)
        for name, uses in mechanisms.items():
            kept = [member for member in among if not uses(member.spec)]
            if len(kept) < len(among):
                found[name] = (blended(kept), with_all)
    best = max(members, key=lambda member: member.merit)
    return found | {"blending": (error_of(predictions[id(best)]), blended(members))}


def mechanisms(run, seeds=SEEDS, tables=()):
    """The error on `few_labels` without each mechanism, over that with it."""

    def measure(table, seed):
        rows = run.split("few_labels", table, seed)
        with watching() as searches:
            model = fitted(rows, seed, n_jobs=run.n_jobs)
        return {"errors": errors(searches[0], model, rows)}

    fits = run.each("mechanisms", measure, tables or run.tables("few_labels"), seeds)
    records = [(n, fit.table, *pair) for fit in fits.itertuples() for n, pair in fit.errors.items()]
    means = pd.DataFrame(records, columns=["name", "table", "without", "with_it"])
    means = means.groupby(["name", "table"]).mean()
    lines = []
    for name, ratios in (means.without / means.with_it).groupby("name"):
        ends = (f"{at[1]}, {ratios[at]:.2f}" for at in (ratios.idxmax(), ratios.idxmin()))
        lines.append((name, len(ratios), f"{geometric_mean(ratios):.3f}", *ends))
    header = ("Without", "Tables", "Error", "Most missed on", "Least missed on")
    lines.sort(key=lambda line: line[2], reverse=True)
    run.publish("benchmarks.md", "mechanisms", markdown(header, lines))
