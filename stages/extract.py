"""Store last-token residuals and heads."""

from beliefscope.pipeline import dvc_preview, entry

entry.run("extract", within=dvc_preview.previewed)
