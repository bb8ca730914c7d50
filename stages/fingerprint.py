"""List the code that each stage runs, so that an edit or an upgrade re-runs only what it touches."""

from beliefscope.pipeline import entry

entry.run("fingerprint")
