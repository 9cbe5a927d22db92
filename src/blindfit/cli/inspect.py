from blindfit.cli import options

_MOST_COLUMNS = 12


def inspect(
    *,
    model_file: options.ModelFile,
    target: options.OneTarget = None,
    as_json: options.Json = False,
) -> None:
    """Show all that a saved model found, and which columns it needs."""
    from blindfit.cli import models
    from blindfit.cli.terminal import section, show, show_json
    from blindfit.findings.blocks import listed
    from blindfit.loading import load
    from blindfit.model.account import account_of

    whole = load(model_file)
    model = models.chosen_target(whole, target)
    schema, parameters = model.schema_, whole.get_params(deep=False)
    if as_json:
        show_json(models.as_json(model) | schema.to_json() | {"parameters": parameters})
        return
    account = account_of(model.fitted_)
    only, needed = account.only, [column.name for column in schema.used if not column.is_hint]
    subject = only.name and repr(only.name) if only else account.subject
    settings = ", ".join(f"{k}={value}" for k, value in parameters.items() if value is not None)
    more = " (--json lists them)" * (len(needed) > _MOST_COLUMNS)
    show(*account.result())
    section(
        "Model",
        [
            f"{model_file}: {type(whole).__name__}{f' of {subject}' * bool(subject)}",
            *([] if only and only.summary.agreement else [f"Options: {settings}"]),
            *account.data(),
            f"Needs: {listed(needed, _MOST_COLUMNS)}{more}",
            *([] if only else ["With --target NAME, this tells all about one target."]),
        ],
    )
    show(*(only.details() if only else ()))
