"""Ask the model itself: token probabilities, self-reports and likelihoods."""

from beliefscope.pipeline import entry

entry.run_for_model("beliefscope.pipeline.elicitation:run_stage")
