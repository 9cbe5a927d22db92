"""The fitted record, as the plain data that `findings` words."""

from blindfit.findings.account import Account, TargetAccount
from blindfit.model.class_scores import class_scores
from blindfit.model.fitted import Fitted


def account_of(fitted: Fitted) -> Account:
    targets = (
        TargetAccount(
            name=head.name,
            task=head.target.task,
            classes=head.classes,
            positive=head.positive,
            summary=head.summary,
            scores=class_scores(head),
            class_shares=head.class_shares,
            decision=head.decision,
        )
        for head in fitted.heads
    )
    return Account(fitted.schema, fitted.overview, tuple(targets))
