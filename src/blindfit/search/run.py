"""The search from start to finish."""

from dataclasses import replace
from numbers import Integral

from blindfit.problem.problem import Problem
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.parallel import Workers
from blindfit.runtime.threads import limited, thread_count
from blindfit.search.catalogue import PRESETS
from blindfit.search.chosen_labels import noting_chosen_labels
from blindfit.search.estimate import estimate
from blindfit.search.further import go_further
from blindfit.search.options import Options
from blindfit.search.pool import choose_pool
from blindfit.search.profile import Profile
from blindfit.search.race import race
from blindfit.search.result import Result
from blindfit.search.selection import select_candidates
from blindfit.search.single_labels import learning_single_labels
from blindfit.search.state import Search
from blindfit.search.stopping import keeping_what_finished, training_deadline
from blindfit.search.teaching.handful import learn_from_the_graph
from blindfit.search.teaching.rare_class import learn_rare_class
from blindfit.search.teaching.self_training import self_train
from blindfit.search.teaching.vectors import learn_from_vectors


def run_search(problem: Problem, options: Options, deadline: Deadline) -> Result:
    """The best blend that can be found by `deadline`, or until Ctrl-C, and its account."""
    problem = replace(problem, folds=problem.folds.covering())
    if options.cv is None or isinstance(options.cv, Integral):  # A user's folds stay as they are.
        problem = learning_single_labels(problem)
    table, reported = Profile.of(problem), problem.metric
    if table.rare and options.metric is None:  # Accuracy cannot tell the candidates apart.
        problem = replace(problem, metric=problem.target.metric("average_precision"))
    threads = thread_count(options.n_jobs)
    with limited(threads), Workers(threads, training_deadline(problem, deadline)) as workers:
        table = noting_chosen_labels(table, problem)
        search = Search(problem, table, PRESETS[options.preset], workers, deadline)
        select_candidates(search, options)
        choose_pool(search, options.time_limit)
        with keeping_what_finished(search):
            race(search)
            self_train(search)
            learn_from_vectors(search)
            learn_rare_class(search)
            learn_from_the_graph(search)
            if options.preset == "best" and options.time_limit is not None:
                go_further(search)
        search.report("blending", 1.0)
        blender = search.blender(search.in_blend())
        return estimate(search, blender, blender.choose(), reported)
