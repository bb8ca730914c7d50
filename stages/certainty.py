"""The three experiments of paper 2."""

from beliefscope.pipeline import entry

entry.run_for_model("beliefscope.pipeline.experiment:run_stage", "certainty")
