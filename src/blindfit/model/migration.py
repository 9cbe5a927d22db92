"""The manifest of an earlier format, with today's keys. The arrays stay as they are."""

from typing import Any

from blindfit.errors import InputError
from blindfit.findings.notices import unfair_sample

_RENAMED_IN_VERSION_2 = {"geometry": "familiarity", "spread": "error_model"}
_RENAMED_IN_VERSION_3 = {
    "scores": "conformal_scores",
    "embedding": "representation",
    "embedded_rows": "anchors",
}
_EVIDENCE = (
    "labelled",
    "y",
    "weights",
    "oof",
    "groups",
    "pool",
    "row_keys",
    "rows_agree_by_chance",
)
_UNFAIR_SAMPLE = "The labelled rows are no fair sample"


def migrated(data: dict[str, Any]) -> dict[str, Any]:
    """Versions 1 and 2 have one record `fitted`, or several `targets` that each have one."""
    if data.get("format_version") not in (1, 2):
        return data
    try:
        roles = data["schema"].get("roles") or {}
        if "targets" in data:
            heads = [_head(*pair) for pair in zip(roles["targets"], data["targets"], strict=True)]
            predictor = data["predictor"]
        else:
            heads = [_head(roles.get("target"), data)]
            predictor = heads[0].pop("output")
        shared = {key: heads[0][key] for key in ("familiarity", "takes_sparse") if key in heads[0]}
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError("Manifest: a field is missing, or of the wrong type.") from None
    return data | shared | {"predictor": predictor, "heads": heads}


def _head(name: str | None, record: dict[str, Any]) -> dict[str, Any]:
    renamed, summary = _RENAMED_IN_VERSION_2 | _RENAMED_IN_VERSION_3, record["summary"]
    fitted = {renamed.get(key, key): value for key, value in record["fitted"].items()}
    classes, notices = record.get("classes"), summary.get("notices", ())
    task = "regression" if classes is None else "classification"
    is_chosen = summary.get("is_corrected", False)
    are_unfair = [notice.startswith(_UNFAIR_SAMPLE) for notice in notices]
    evidence = {key: fitted[key] for key in _EVIDENCE if key in fitted}
    return fitted | {
        "name": name,
        "target": {"task": task, "classes": classes, "positive": fitted.get("positive")},
        "summary": summary | {"is_measured": not is_chosen and not any(are_unfair)},
        "evidence": evidence | {"is_chosen": is_chosen, "is_unfair": any(are_unfair)},
        "covers_rare_classes": False,
        "output": fitted["predictor"],
        "notice_kinds": [unfair_sample.__name__ * is_unfair for is_unfair in are_unfair],
    }
