"""Coherence across logical forms."""

from beliefscope.pipeline import entry

entry.run_for_model("beliefscope.pipeline.experiment:run_stage", "logic")
