"""Ask the model itself: token probabilities, self-reports and likelihoods."""

from beliefscope.pipeline import entry

entry.run("elicit")
