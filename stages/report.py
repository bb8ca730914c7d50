"""The whole report, the scorecard, and the headline results."""

from beliefscope.pipeline import dvc_progress, entry

entry.run("report", then=dvc_progress.forget)
