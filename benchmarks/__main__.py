"""Measure blindfit. Each track prints its table; `TRACK --help` gives its options."""

import argparse
import inspect
import subprocess
import sys
import warnings
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# A track is the function of that name in its module. It takes a `Run`, and then its own options.
MODULES = {
    "compare": {"compare": "Against the peers, on scikit-learn's tables or your own"},
    "sources": {"sources": "Name the source of each table, or fetch it"},
    "peers": {"peers": "Run the peers, to check peers.csv"},
    "accuracy": {
        "few_labels": "Error over the best peer's, with 300 labels",
        "ordinary": "The same, on ordinary tables",
        "ordinary_sixty": "The same, with 60 labels",
        "ordinary_handful": "The same, with five labels a class",
        "black_box": "The same, on scrambled digits",
        "fashion_box": "The same, on scrambled Fashion-MNIST",
        "all_labels": "The same, with every row labelled",
        "rare": "The same, for a rare class",
        "handful": "The same, with five labels a class on clustered tables",
        "long_tail": "The same, with uneven classes",
        "embeddings": "The same, on an encoder's vectors",
        "one_label": "One label a class, against Poisson learning",
        "strangers": "Unlabelled rows of unknown classes",
        "curve": "Error against the number of labels",
        "stored_rows": "Error without stored rows, over that with them",
        "more_time": "What the preset `best` gains with ten minutes",
    },
    "several_targets": {"several_targets": "One model of several targets"},
    "command_line": {"command_line": "Two jobs through `fit` and `predict`"},
    "mechanisms": {"mechanisms": "What each mechanism adds to the blend"},
    "honesty": {
        "estimates": "The estimate against the test accuracy, and on pure noise",
        "coverage": "How often sets and intervals hold the truth",
        "unlabelled": "Error with unlabelled rows, over that without them",
        "time_order": "The estimate by time against the shuffled one",
    },
    "choosing": {"choosing": "Rows from `suggest` against random rows"},
    "decisions": {
        "floors": "Whether `decide` reaches what it was asked for",
        "promises": "Whether a promised recall holds after labels that were searched for",
        "costs": "`decide` with costs, against tuned thresholds",
        "sets": "Sets by class, for a rare class",
        "learned": "How often a fit says that nothing was learned",
    },
    "counts": {"counts": "Whether `count` holds the truth, and how narrow it is"},
    "screening": {"screening": "Rows read to find a rare class, and when to stop"},
    "distillation": {"distillation": "A distilled copy against its original"},
    "spectra": {"spectra": "The candidates for spectra"},
    "texts": {
        "raw_texts": "Error on texts with 300 labels, over release 0.1's",
        "setfit": "Error with eight labels a class, over SetFit's",
        "tags": "Macro F1 on tagged comments, against logistic regression",
        "unseen_intents": "Texts of a new kind that `unfamiliar` flags",
        "text_export": "An exported model of texts against `predict`",
    },
    "encoders": {
        "texts_and_columns": "Texts beside other columns",
        "text_encoders": "The choice of a text encoder",
        "image_encoders": "The choice of an image encoder",
    },
    "priors": {
        "names": "What the classes' names are worth, with few labels or none",
        "hints": "What hints are worth, and what useless ones cost",
    },
    "sessions": {
        "session_estimate": "Whether a session's running estimate holds the truth",
        "session_finish": "The same for its finished model, and the price of its random rows",
    },
    "labelling_page": {
        "page_opening": "The time until the page shows its first row",
        "page_latency": "How long the page keeps its user waiting",
        "page_kills": "Whether confirmed labels outlast a kill",
    },
    "speed": {
        "presets": "Error against time, for the presets and the peers",
        "growth": "Time and memory on ten times the table",
        "contest_size": "A fit of 141,000 rows by 1,875 columns",
        "first_run": "A new process's first fit and prediction",
        "latency": "The time to predict one row",
    },
    "since_release": {"since_release": "The speed of texts, start-up and fits, over release 0.1's"},
    "arithmetic": {
        "nets": "The speed of the fold nets",
        "sparse_filtering": "The speed of sparse filtering",
        "sigmoid_net": "The sigmoid net against libfann",
        "gauss_rank": "GaussRank against QuantileTransformer",
    },
    "time_limit": {"time_limit": "Whether `time_limit` holds on odd and large tables"},
    "large_files": {
        "limits": "Time and memory to refuse a file past each limit",
        "csv_reading": "The time to read a CSV file, over polars' own",
        "streaming": "Peak memory on ten million rows",
    },
    "reproductions.experiments": {"reproductions": "FastML's, Jahrer's and Romaszko's results"},
}
TRACKS = {track: module for module, tracks in MODULES.items() for track in tracks}
WITHOUT_DATA = {"compare", "sources", "learned", "page_latency", "page_kills", "growth"}
WITHOUT_DATA |= {"first_run", "time_limit", *MODULES["arithmetic"], *MODULES["large_files"]}
ALL = [track for track in TRACKS if track not in ("sources", "peers")]


def parser_for(track, function=None):
    """The shared options, and one for each further parameter of `function`."""
    parser = argparse.ArgumentParser(
        f"python -m benchmarks {track}", description=function and inspect.getdoc(function)
    )
    if track not in WITHOUT_DATA:
        parser.add_argument("data", type=Path, metavar="DATA", help="the benchmark's data folder")
        parser.add_argument("--peers-file", type=Path, help="in place of DATA/peers.csv")
    parser.add_argument("--runs", type=Path, default=ROOT / "runs", help="where results are kept")
    parser.add_argument("--n-jobs", type=int, help="threads, where the track does not fix them")
    parser.add_argument("--write", action="store_true", help="put the tables into the manual")
    for own in list(inspect.signature(function).parameters.values())[1:] if function else ():
        default, is_list = own.default, isinstance(own.default, tuple)
        example = default[0] if is_list and default else default
        how = {"type": int if isinstance(example, int) else str, "nargs": "+" if is_list else None}
        how = {"action": "store_true"} if default is False else how
        shown = " ".join(map(str, default)) if is_list else default
        hint = f"default: {shown}" if shown else None
        parser.add_argument(f"--{own.name.replace('_', '-')}", default=default, help=hint, **how)
    return parser


def run_track(track, arguments):
    from benchmarks.harness import Run
    from blindfit import BlindfitWarning

    function = getattr(import_module(f"benchmarks.{TRACKS[track]}"), track)
    parser = parser_for(track, function)
    options = vars(parser.parse_args(arguments))
    if options["write"] and options.get("tables"):
        parser.error("The manual's tables are whole. Leave out --tables or --write.")
    if "data" in options and not (options["data"] / "peers.csv").exists():
        parser.error(f"{options['data']} has no peers.csv. See docs/rerunning.md for the data.")
    run = Run(*(options.pop(n, None) for n in ("data", "runs", "peers_file", "n_jobs", "write")))
    with warnings.catch_warnings(action="ignore", category=BlindfitWarning):
        function(run, **options)


def run_all(arguments):
    """Each track has its own process, so that none sways another's time or memory."""
    options, failed = parser_for("all").parse_args(arguments), []
    for track in ALL:
        line = [track, f"--runs={options.runs.resolve()}", *["--write"] * options.write]
        line += [f"--n-jobs={options.n_jobs}"] * bool(options.n_jobs)
        if track not in WITHOUT_DATA:
            line.append(options.data.resolve())
            line += [f"--peers-file={options.peers_file.resolve()}"] if options.peers_file else []
        print(f"\n## {track}\n", flush=True)
        if subprocess.call([sys.executable, "-m", "benchmarks", *line], cwd=ROOT):
            failed.append(track)
    if failed:
        sys.exit(f"These tracks failed: {', '.join(failed)}.")


def listing():
    purposes = {track: text for tracks in MODULES.values() for track, text in tracks.items()}
    purposes["all"] = "Every track but `sources` and `peers`"
    lines = [
        f"  {track + ' DATA' * (track not in WITHOUT_DATA):<24}{text}"
        for track, text in purposes.items()
    ]
    return "\n".join(["usage: python -m benchmarks TRACK [DATA] [options]\n", __doc__, "", *lines])


def main(arguments):
    track, *rest = arguments or ["--help"]
    if track in ("-h", "--help"):
        print(listing())
    elif track == "all":
        run_all(rest)
    elif track in TRACKS:
        run_track(track, rest)
    else:
        sys.exit(f"There is no track {track!r}. `python -m benchmarks` lists them.")


if __name__ == "__main__":
    main(sys.argv[1:])
