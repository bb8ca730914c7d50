"""The whole report, the scorecard, and the headline results."""

from beliefscope.pipeline import entry

entry.run("report")
