from typing import Annotated

from blindfit.cli import options
from blindfit.cli.options import given, listed, text_option


def compare(
    *,
    files: options.TableFiles,
    labelled: options.Labelled,
    representations: Annotated[
        list[str] | None,
        text_option("NAMES", "Such as standard,gauss_rank. Each is compared with the first."),
    ] = None,
    study: options.Study,
    machine: options.Machine,
    scheduler: options.Scheduler = None,
    reading: options.FileOptions,
    as_json: options.Json = False,
) -> None:
    """Find out whether a representation helps on this table."""
    from blindfit import studies
    from blindfit.cli.terminal import note, progress_bar, section, show, show_json
    from blindfit.findings import evaluation
    from blindfit.findings.agreement import agreement_json

    with options.cluster(scheduler), progress_bar(not machine.verbose):
        training = labelled.load(files, reading, study.metric)
        chosen = given(representations=listed(representations))
        settings = study.settings(training) | machine.settings() | chosen
        with training.locating():
            rows = studies.compare(training.X, training.y, **settings).to_dict("records")
    note(*training.notices)
    metric = study.metric or ("accuracy" if training.task == "classification" else "rmse")
    if as_json:
        data = {"task": training.task, "metric": metric, "representations": rows}
        show_json(data | agreement_json(training.agreements))
        return
    show(evaluation.representations(rows, metric))
    section("Read", training.describe())
