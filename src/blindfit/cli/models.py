"""A saved model as the commands take it: one of its targets, and its account as JSON."""

from collections.abc import Sequence
from typing import Any

from blindfit.errors import InputError
from blindfit.model.account import account_of


def one_target(model: Any, name: str | None, needed_by: str = "") -> Any:
    """The model of the target that --target names, or else `model`, unless one is `needed_by`."""
    if not (fitted := model.fitted_).has_several:
        return model
    is_whole = name is None or bool(fitted.tags and name not in fitted.names)
    if is_whole and needed_by:
        raise InputError(
            f"{needed_by} works on one target, and the model has several: {fitted.listed}. Name "
            "one with --target."
        )
    return model if is_whole else model.targets_[fitted.of_target(name).head.name]


def chosen_target(model: Any, name: str | None, needed_by: str = "") -> Any:
    """The same, for a command whose --target has no other meaning."""
    if not model.fitted_.has_several and name not in (None, model.fitted_.head.name):
        raise InputError(f"The model has one target, which is not {name!r}. Leave out --target.")
    if name and model.fitted_.tags and name != model.fitted_.tags.column:
        model.fitted_.of_target(name)  # It says if there is no such tag.
    return one_target(model, name, needed_by)


def as_json(model: Any, notices: Sequence[str] = ()) -> dict[str, Any]:
    data = {"kind": type(model).__name__} | account_of(model.fitted_).as_json(notices)
    if model.fitted_.has_several:
        data["targets"] = list(map(as_json, model.targets_.values()))
    return data
