"""Store last-token residuals and heads."""

from beliefscope.pipeline import entry, extraction
from beliefscope.workspace.session import Session

entry.run_for_model(
    lambda workspace, params, model: extraction.extract(Session.open(workspace, params, model))
)
