"""A fitted estimator as a notebook shows it."""

import html
from typing import Any

from blindfit.model import TableModel


class ShownAsReport(TableModel):
    """Once fitted, it is shown as its report and not as scikit-learn's diagram."""

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if "summary_" not in vars(self):
            return super()._repr_mimebundle_(**options)  # type: ignore[no-any-return]
        return {"text/plain": repr(self), "text/html": self._repr_html_inner()}

    def _repr_html_inner(self) -> str:
        if "summary_" not in vars(self):
            return super()._repr_html_inner()  # type: ignore[no-any-return]
        return notebook_view(self)


def notebook_view(model: TableModel) -> str:
    """The report in a frame, which keeps its styles apart from the notebook's."""
    from blindfit.report.page import render  # Matplotlib is loaded only now.

    return (
        f'<iframe sandbox title="blindfit report" srcdoc="{html.escape(render(model))}" '
        'style="width:100%;height:640px;border:1px solid #d5dae0;resize:vertical"></iframe>'
    )
