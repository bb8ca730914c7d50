"""The `verify` stage. DVC does not watch a model's folder, so this runs every time, and has to be quick."""

from beliefscope.lm.loading.identity import Identity
from beliefscope.pipeline.call import StageCall
from beliefscope.workspace.files import fresh


def verify(call: StageCall) -> None:
    workspace = call.workspace
    for model in call.params.models:
        # Probe work on pulled activations needs no model.
        Identity.read(workspace.identity(model)).within(workspace.root).verify(may_be_absent=True)
    # The text never changes. Extraction depends on it only so as to wait until every model has been identified.
    fresh(workspace.verified).write_text("Every model has been identified, and its files are unchanged.\n")
