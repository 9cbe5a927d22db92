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
    reading: options.Reading,
    as_json: options.Json = False,
) -> None:
    """Find out whether a representation helps on this table."""
    from blindfit import studies
    from blindfit.cli.describing import describe_task, show_data
    from blindfit.cli.figures import figure, interval
    from blindfit.cli.terminal import note, progress_bar, say, section, show_json, show_table

    with options.cluster(scheduler), progress_bar(not machine.verbose):
        training = labelled.load(files, reading, study.metric)
        chosen = given(representations=listed(representations))
        settings = study.settings(training) | machine.settings() | chosen
        with training.locating():
            rows = studies.compare(training.X, training.y, **settings).to_dict("records")
    note(*training.notices)
    metric = study.metric or ("accuracy" if training.task == "classification" else "rmse")
    if as_json:
        show_json({"task": training.task, "metric": metric, "representations": rows})
        return
    show_data(training)
    section("Task", [describe_task(training)])
    show_table(
        "Representations, on the same rows with the same budget",
        ["representation", f">{metric}", ">95% interval", ">gain", ">95% interval", "status"],
        (
            [
                row["candidate"],
                figure(row["score"]),
                interval(row["low"], row["high"]),
                figure(row["gain"], "+") if position else "",
                interval(row["gain_low"], row["gain_high"], "+") if position else "",
                row["status"],
            ]
            for position, row in enumerate(rows)
        ),
    )
    say("The gain is the lead over the first. If its interval holds 0, it may be chance.")
