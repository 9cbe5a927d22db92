"""A fitted estimator as a notebook shows it."""

import html
from typing import Any

from blindfit.model import TableModel
from blindfit.model.several import targets_of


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


def render(
    model: TableModel,
    X: Any = None,
    y: Any = None,
    title: str | None = None,
    ids: Any = None,
    model_file: str = "model.blindfit",
) -> str:
    """The page that suits `model`. Matplotlib is loaded only now."""
    from blindfit.report import page, several

    if targets := targets_of(model):
        return several.render(targets, X, y, title, ids)
    return page.render(model, X, y, title, ids, model_file)


def notebook_view(model: TableModel) -> str:
    """The report in a frame, which keeps its styles apart from the notebook's."""
    return (
        f'<iframe sandbox title="blindfit report" srcdoc="{html.escape(render(model))}" '
        'style="width:100%;height:640px;border:1px solid #d5dae0;resize:vertical"></iframe>'
    )
