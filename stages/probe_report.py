"""The report of everything that can be redone without the model."""

from beliefscope.pipeline import entry

entry.run("beliefscope.pipeline.reporting:probe_report")
