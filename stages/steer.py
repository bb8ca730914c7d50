"""Steer the test statements at the chosen or overridden setting, and export the directions."""

from beliefscope.pipeline import entry

entry.run_for_model("beliefscope.pipeline.experiment:run_stage", "steer")
