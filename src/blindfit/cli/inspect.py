from blindfit.cli import options


def inspect(
    *,
    model_file: options.ModelFile,
    target: options.OneTarget = None,
    as_json: options.Json = False,
) -> None:
    """Show what a saved model found and which columns it needs."""
    from blindfit.cli import describing
    from blindfit.cli.several import chosen_target, targets_of
    from blindfit.cli.terminal import section, show_json
    from blindfit.loading import load

    whole = load(model_file)
    model = chosen_target(whole, target)
    schema, parameters = model.schema_, whole.get_params(deep=False)
    if as_json:
        show_json(describing.as_json(model, []) | schema.to_json() | {"parameters": parameters})
        return
    needed = [column.name for column in schema.columns if column.width]
    more = f" and {len(needed) - 12:,} more (--json lists them)" if len(needed) > 12 else ""
    of = f" of {schema.roles.target!r}" if schema.roles.target else ""
    of = f" of {len(schema.roles.targets):,} targets" if targets_of(model) else of
    settings = (f"{name}={value}" for name, value in parameters.items() if value is not None)
    section(
        "Model",
        [
            f"{model_file}: {type(whole).__name__}{of}",
            *(
                []
                if getattr(model.summary_, "agreement", None)
                else [f"Options: {', '.join(settings)}"]
            ),
            *describing.describe_rows(model),
            describing.describe_columns(schema),
            f"Needs: {', '.join(needed[:12])}{more}",
            *describing.describe_stored_rows(model),
        ],
    )
    describing.show_result(model, [])
