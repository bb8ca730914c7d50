"""Accuracy on the test blocks, with its significance and baselines."""

from beliefscope.pipeline import entry

entry.run_for_model("beliefscope.pipeline.experiment:run_stage", "accuracy")
