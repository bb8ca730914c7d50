"""The whole report, the scorecard, and the headline results."""

from beliefscope.pipeline import entry, reporting

entry.run(reporting.report)
