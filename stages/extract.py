"""Store last-token residuals and heads."""

from beliefscope.pipeline import entry, extraction

entry.run_for_model(extraction.run_stage)
