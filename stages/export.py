"""Train the calibrated probe that `beliefscope score` uses, and export it."""

from beliefscope.pipeline import entry

entry.run_for_model("beliefscope.pipeline.experiment:run_stage", "export")
