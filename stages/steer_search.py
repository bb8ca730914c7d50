"""Search K and α on the tune blocks."""

from beliefscope.pipeline import entry

entry.run_for_model("beliefscope.pipeline.experiment:run_stage", "steer_search")
