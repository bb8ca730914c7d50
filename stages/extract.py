"""Store last-token residuals and heads."""

from beliefscope.pipeline import entry

entry.run("extract")
