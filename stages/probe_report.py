"""The report of everything that can be redone without the model."""

from beliefscope.pipeline import dvc_guards, entry

entry.run("probe_report", then=dvc_guards.withdraw_stale_metrics)
