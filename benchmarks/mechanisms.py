"""What each mechanism adds: the test error of the blend when it alone is left out.

Candidates train independently, so leaving one out needs a new blend but no new fit. Students do
depend on their teachers, so the other mechanisms are switched off in the search without students.
"""

from contextlib import contextmanager
from functools import partial
from unittest import mock

import pandas as pd

from benchmarks.accuracy import ORDINARY, SLACK
from benchmarks.harness import error, fitted, geometric_mean
from benchmarks.manual import markdown
from blindfit.inference.evaluator import evaluate
from blindfit.learners.gaussian_process import GaussianProcess
from blindfit.learners.nets import Nets
from blindfit.search import catalogue
from blindfit.search import run as stages


def _named(*names):
    return lambda candidate: candidate.name in names


def _learner(kind):
    return lambda candidate: isinstance(
        getattr(candidate.learner, "learner", candidate.learner), kind
    )


STUDENTS = {
    "all students": lambda candidate: candidate.name not in catalogue.CANDIDATES,
    "the cluster student": _named("cluster_student"),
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
    "the square-root target": _named("root_kernel"),
    "the candidates for spectra": _named("slope_kernel", "snv_kernel", "filter_ridge", "msc_ridge"),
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
        if not search.problem.target.n_classes:
            return error(rows.y_test, output[:, 0])
        return error(rows.y_test, model.classes_[output.argmax(axis=1)]) + SLACK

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


def measure(run, track, table, seed):
    rows = run.split(track, table, seed)
    with watching() as searches:
        model = fitted(rows, seed, n_jobs=run.n_jobs)
    return {"errors": errors(searches[0], model, rows)}


def mechanisms(run, tracks=("few_labels", *ORDINARY), seeds=(0,), tables=()):
    """The error on each track without each mechanism, over that with it."""
    records = []
    for track in tracks:
        if names := [table for table in run.tables(track) if not tables or table in tables]:
            fits = run.each(f"mechanisms/{track}", partial(measure, run, track), names, seeds)
            for fit in fits.itertuples():
                records += [(name, track, fit.table, *pair) for name, pair in fit.errors.items()]
    means = pd.DataFrame(records, columns=["name", "track", "table", "without", "with_it"])
    means = means.groupby(["name", "track", "table"]).mean()
    ratios, lines = means.without / means.with_it, []
    for name in ratios.groupby("name").agg(geometric_mean).sort_values(ascending=False).index:
        own = ratios[name]
        each = own.groupby("track").agg(geometric_mean).map("{:.3f}".format)
        cells = (each.get(track, "") for track in tracks)
        lines.append((name, *cells, f"{own.idxmax()[1]}, {own.max():.2f}"))
    header = ("Without", *(f"`{track}`" for track in tracks), "Most missed on")
    run.publish("benchmarks.md", "mechanisms", markdown(header, lines))
