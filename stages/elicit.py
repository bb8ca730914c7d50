"""Ask the model itself: token probabilities, self-reports and likelihoods."""

from beliefscope.pipeline import elicitation, entry
from beliefscope.workspace.session import Session

entry.run_for_model(
    lambda workspace, params, model: elicitation.elicit(Session.open(workspace, params, model))
)
