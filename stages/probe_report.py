"""The report of everything that can be redone without the model."""

from beliefscope.pipeline import entry, reporting

entry.run(reporting.probe_report)
