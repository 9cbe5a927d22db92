"""The whole account of a fitted model: the result first, and the leaderboard last."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from blindfit.findings.blocks import Block, Grid, Section
from blindfit.findings.classes import ClassScores
from blindfit.findings.decision import Decision, corrected_shares
from blindfit.findings.estimate import Estimate
from blindfit.findings.leaderboard import leaderboard
from blindfit.findings.summary import Overview, Summary, stored_rows
from blindfit.findings.tags import TagOverview, TagScore, tags_grid
from blindfit.tables.schema import Schema

_KINDS = {"number": "numeric", "category": "categorical", "date": "date", "list": "list"}
_MOST_NAMED, _MOST_CLASSES, _MOST_PAIRS = 10, 12, 3


@dataclass(frozen=True)
class TargetAccount:
    """`classes` is empty for a number. `positive` is the one of two that is looked for."""

    name: str | None
    task: str
    classes: list[Any]
    positive: Any
    summary: Summary
    scores: ClassScores | None
    class_shares: tuple[Estimate, ...] | None
    decision: Decision | None

    def result(self) -> list[str]:
        """How good the model is, against what, and where it is weakest."""
        found = self.summary.findings()
        if self.scores and self.summary.learned and not self._only_ranks:
            found[1:1] = self.scores.findings()
        if self.class_shares:
            found.append(corrected_shares(self.classes, self.class_shares))
        if self.decision:
            found.append(self.decision.in_brief(self.positive, self.summary.estimate.metric))
        return found

    def corrections(self) -> list[Block]:
        """What `decide` has set."""
        shares = [corrected_shares(self.classes, self.class_shares)] if self.class_shares else []
        shares += self.summary.findings()[:1] if shares and not self.decision else []
        rule = self.decision.blocks(self.positive) if self.decision else []
        return [Section("Class shares", shares), *rule]

    def details(self) -> list[Block]:
        classes = self.scores.grids(_MOST_CLASSES, _MOST_PAIRS) if self.scores else []
        rule = self.decision.blocks(self.positive) if self.decision else []
        return [*rule, *classes, *([] if self.summary.agreement else [leaderboard(self.summary)])]

    def class_lines(self) -> list[str]:
        if not self.classes:
            return []
        named = [str(label) for label in self.classes[:_MOST_NAMED]]
        if self.scores and not self.summary.agreement:
            named = [f"{c.label} ({c.n_labels:,})" for c in self.scores.per_class[:_MOST_NAMED]]
        line = f"{len(self.classes):,} classes: {', '.join(named)}"
        line += ", ..." * (len(self.classes) > _MOST_NAMED)
        if len(self.classes) == 2:
            line += f". The positive class, the one looked for, is {self.positive!r}"
        return [line]

    def as_json(self) -> dict[str, Any]:
        summary = asdict(self.summary)
        del summary["curves"]
        return {
            "task": self.task,
            "target": self.name,
            "classes": self.classes or None,
            "positive": self.positive,
            **summary,
            **classes_as_json(self.scores, self.decision),
            "class_shares": self.class_shares and list(map(asdict, self.class_shares)),
            "findings": self.summary.findings(),
        }

    @property
    def _only_ranks(self) -> bool:
        """Until a threshold is set, a rare class is seldom the likeliest, which says nothing."""
        return self.summary.ranking is not None and self.decision is None


@dataclass(frozen=True)
class Account:
    schema: Schema
    overview: Overview
    targets: tuple[TargetAccount, ...]

    @property
    def only(self) -> TargetAccount | None:
        return self.targets[0] if len(self.targets) == 1 else None

    @property
    def subject(self) -> str:
        """Of several targets."""
        return f"{len(self.targets):,} {'tags' if self.overview.has_tags else 'targets'}"

    def tags_grid(self) -> Grid:
        each = [
            TagScore(
                own.name or "", own.summary.estimate, own.summary.baseline, scores.per_class[1]
            )
            for own in self.targets
            if (scores := own.scores)
        ]
        return tags_grid("Each tag", each)

    def result(self, notices: Sequence[str] = ()) -> list[Block]:
        """`notices` are those on how the files were read."""
        result: list[Block] = [
            Section("Result", self.only.result()) if self.only else self.overview.grid()
        ]
        if self.overview.has_tags:
            result = [Section("Result", self.overview.findings()), self.tags_grid()]
        notes = [f"- {notice}" for notice in [*notices, *self.overview.notices]]
        privacy = Section("Privacy", stored_rows(self.overview), warns=True)
        return [*result, Section("Notes", notes, warns=True), privacy]

    def data(self) -> list[str]:
        """What the model learned from."""
        found, only = self.overview, self.only
        rows = f"{found.n_labelled:,} labelled and {found.n_unlabeled:,} unlabelled rows"
        if only and only.summary.agreement:
            rows = f"Distilled on {found.n_unlabeled:,} rows"
        return [rows, *(only.class_lines() if only else ()), columns_used(self.schema)]

    def description(self) -> str:
        """The same in one sentence."""
        found, only, n_columns = self.overview, self.only, self.schema.n_features
        task = f"One model of {self.subject}"
        if only:
            task = only.task.capitalize() + f" of {only.name!r}" * bool(only.name)
            task += f" into {len(only.classes):,} classes" * bool(only.classes)
        width = f"{n_columns:,} column{'s' * (n_columns > 1)}"
        if only and only.summary.agreement:
            return f"{task}: a distilled copy, from {found.n_unlabeled:,} rows of {width}."
        unlabelled = f" and {found.n_unlabeled:,} unlabelled" * bool(found.n_unlabeled)
        stopped = " The fit was interrupted; this is the best model until then." * found.interrupted
        return f"{task}, from {found.n_labelled:,} labelled{unlabelled} rows of {width}.{stopped}"

    def as_json(self, notices: Sequence[str] = ()) -> dict[str, Any]:
        found = self.overview
        each = [target.as_json() for target in self.targets]
        several = {"task": "several targets", **vars(found), "targets": each}
        if isinstance(found, TagOverview):
            several |= {"task": "tags", "classes": list(found.targets)}
            several |= {"estimate": asdict(found.estimate), "is_measured": found.is_measured}
        data = each[0] if self.only else several | {"findings": found.findings()}
        return data | {"notices": [*notices, *found.notices]}


def columns_used(schema: Schema) -> str:
    kinds = Counter(
        column.kind for column in schema.columns if not column.encoder and not column.is_hint
    )
    counts = [f"{kinds[kind]:,} {word}" for kind, word in _KINDS.items() if kinds[kind]]  # type: ignore[index]
    counts += [
        f"{column.encoder.kind} {column.name!r} (by {column.encoder.name})"
        for column in schema.columns
        if column.encoder
    ]
    roles = schema.roles
    named = {"id": roles.id, "weight": roles.weight, "group": roles.group}
    others = [f"{role} {name!r}" for role, name in named.items() if name]
    others += [f"hints {name!r}" for name in roles.hints]
    others += [f"{len(roles.drop):,} dropped"] if roles.drop else []
    return "; ".join([f"Columns used: {', '.join(counts)}", *others])


def classes_as_json(scores: ClassScores | None, decision: Decision | None) -> dict[str, Any]:
    found = asdict(scores) if scores else {}
    by_class = {key: found.get(key) for key in ("per_class", "confused")}
    return by_class | {"decision": decision and asdict(decision)}
