"""Store last-token residuals and heads."""

from beliefscope.pipeline import entry

entry.run_for_model("beliefscope.pipeline.extraction:run_stage")
