"""What a tab of the page can ask for. The field `action` names the class, in lower case."""

from typing import Annotated

from msgspec import Meta, Struct

from blindfit.tables.targets import Task as TaskName

Text = Annotated[str, Meta(max_length=1000)]


class Action(Struct, tag_field="action", tag=str.lower, forbid_unknown_fields=True):
    tab: Annotated[str, Meta(max_length=64)]


class Status(Action): ...


class Resume(Action):
    """The row that the tab had, or else the next."""


class Next(Action): ...


class Open(Action):
    row: int


class Label(Action):
    """`was` is the label that the tab showed. No `label` skips the row."""

    row: int
    was: str | None
    label: Text | None
    is_new: bool = False


class Unlabel(Action):
    row: int
    was: str


class Grid(Action):
    """A class's likeliest rows, or the neighbours of the row `like`; but for those `passed`."""

    name: Text | None
    like: int | None
    passed: list[int]


class Confirm(Action):
    """Some rows of a grid. Those that were `unticked` are offered next."""

    labels: Annotated[list[tuple[int, Text]], Meta(min_length=1)]
    unticked: list[int]


class Undo(Action): ...


class Rename(Action):
    name: Text
    to: Text


class Described(Struct):
    """`was` is the class's name until now, unless it is new."""

    was: Text | None
    name: Text
    description: Text


class Describe(Action):
    classes: list[Described]


class Effects(Action):
    """What the model puts in each class."""


class Remove(Action):
    """A class, with all its labels."""

    name: Text


class Seek(Action):
    """Show likely members of this class; or, without one, the most useful rows again."""

    name: Text | None


class Check(Action):
    """Make the next rows random ones. A `count` of 0 ends that."""

    count: Annotated[int, Meta(ge=0)]


class Task(Action):
    task: TaskName


class Reopen(Action): ...


class History(Action):
    name: Text | None
    count: Annotated[int, Meta(ge=1)]


class Search(Action):
    text: Text


class Changed(Action): ...


class Move(Action):
    pairs: list[tuple[str, int]]


class Finish(Action): ...


class Stop(Action): ...


Edit = (
    Resume
    | Next
    | Open
    | Label
    | Unlabel
    | Confirm
    | Undo
    | Rename
    | Describe
    | Remove
    | Seek
    | Check
    | Task
    | Reopen
    | Move
)
AnyAction = Edit | Grid | Effects | Status | History | Search | Changed | Finish | Stop
