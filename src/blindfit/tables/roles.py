"""What the command line was told about a training file, and what it found there."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class TagFormat(Struct, frozen=True, forbid_unknown_fields=True):
    """How tags were given. Without a `column`, each had a column of flags."""

    column: str | None = None
    separator: Annotated[str, Meta(min_length=1)] = ";"
    are_numbers: bool = False


class Roles(Struct, frozen=True, forbid_unknown_fields=True):
    target: str | None = None
    id: str | None = None
    weight: str | None = None
    group: str | None = None
    drop: tuple[str, ...] = ()
    na: tuple[str, ...] = ()
    header: tuple[str, ...] = ()  # all its columns, to name those of a later file that has none
    # How it wrote numbers and dates, to settle a later table that is ambiguous.
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    keep: tuple[str, ...] = ()  # features, though they may look like ids
    time: str | None = None  # a feature that orders the rows
    text: tuple[str, ...] = ()  # features that go through an encoder
    image: tuple[str, ...] = ()
    encoder: tuple[str, ...] = ()  # as typed; a model's columns hold their own
    targets: tuple[str, ...] = ()  # of a model of several, of which `target` may be one
    hints: tuple[str, ...] = ()  # columns of cheap labels, which new rows may lack
    tags: TagFormat | None = None  # if the `targets` are tags

    @property
    def all_targets(self) -> tuple[str, ...]:
        """The columns of labels."""
        if self.tags and self.tags.column:
            return (self.tags.column,)
        return self.targets or tuple(filter(None, [self.target]))

    @property
    def habits(self) -> dict[str, str | None]:
        return {"number": self.decimal, "date": self.date_order}
