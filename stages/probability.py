"""Coherence of probabilities."""

from beliefscope.pipeline import entry

entry.run_for_model("beliefscope.pipeline.experiment:run_stage", "probability")
