"""Ask the model itself: token probabilities, self-reports and likelihoods."""

from beliefscope.pipeline import elicitation, entry

entry.run_for_model(elicitation.run_stage)
