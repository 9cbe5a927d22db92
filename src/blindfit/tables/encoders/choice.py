"""Which columns go through which encoder."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from blindfit.errors import InputError
from blindfit.tables.encoders import files
from blindfit.tables.encoders.encoder import Encoder, locate
from blindfit.tables.encoders.files import Kind
from blindfit.tables.roles import Roles

Wish = tuple[Kind, Any]  # and the encoder's name, or None for the default


def wishes(encoders: Any, roles: Roles) -> dict[Any, Wish]:
    """By column: from an estimator's `encoders`, and from a command's flags."""
    given = {} if encoders is None else encoders
    if not isinstance(given, Mapping) or not all(
        getattr(encoder, "kind", None) in files.DEFAULTS and not isinstance(encoder, type)
        for encoder in given.values()
    ):
        raise InputError(
            "encoders must give a TextEncoder() or an ImageEncoder() for each column, as in "
            f"{{'review': TextEncoder()}}; got {encoders!r}."
        )
    return flagged(roles) | {column: (e.kind, e.name) for column, e in given.items()}


def flagged(roles: Roles) -> dict[Any, Wish]:
    """`roles.encoder` holds NAME for all the columns, or COLUMN=NAME for one."""
    kinds: dict[str, Kind] = dict.fromkeys(roles.text, "text")
    kinds |= dict[str, Kind].fromkeys(roles.image, "image")
    if roles.encoder and not kinds:
        raise InputError("--encoder needs --text or --image, to say which column it reads.")
    own, shared = {}, []
    for option in roles.encoder:
        column = next((c for c in kinds if option.casefold().startswith(f"{c}=".casefold())), None)
        if column is None:
            shared.append(option)
        else:
            own[column] = option[len(column) + 1 :]
    if shared and (len(shared) > 1 or len({kinds[c] for c in kinds if c not in own}) != 1):
        raise InputError(
            f"Say which column the encoder {shared[-1]!r} is for, as in "
            f"--encoder {next(iter(kinds))}=NAME."
        )
    return {c: (kind, own.get(c, shared[0] if shared else None)) for c, kind in kinds.items()}


def relocated(encoders: Sequence[Encoder], names: Any) -> dict[Encoder, Encoder]:
    """A model's encoders under the names that its user gives, which must have their weights."""
    moved: dict[Encoder, Encoder] = {}
    for given in [names] if isinstance(names, str | os.PathLike) else names:
        if not encoders:
            raise InputError("The model has no text or image column, so it takes no encoder.")
        name, folder = locate(given)
        fingerprint = files.fingerprint(folder)
        same = {e: replace(e, name=name) for e in encoders if e.fingerprint == fingerprint}
        if not same:
            used = " and ".join(dict.fromkeys(repr(encoder.name) for encoder in encoders))
            raise InputError(
                f"The encoder {name!r} has different weights or settings from {used}, which the "
                "model was fitted with. Name the original, or fit again."
            )
        moved |= same
    return moved
