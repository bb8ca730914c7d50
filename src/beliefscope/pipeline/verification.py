"""The `verify` stage. DVC does not watch a model's folder, so this runs every time, and has to be quick."""

from beliefscope.lm.loading.identity import Identity
from beliefscope.params.file import Params
from beliefscope.workspace.files import fresh
from beliefscope.workspace.layout import Workspace


def verify(workspace: Workspace, params: Params) -> None:
    for model in params.models:
        # Probe work on pulled activations needs no model.
        Identity.read(workspace.identity(model)).within(workspace.root).verify(may_be_absent=True)
    # The text never changes. Extraction depends on it only so as to wait until every model has been identified.
    fresh(workspace.verified).write_text("Every model has been identified, and its files are unchanged.\n")
