"""Check that no model's folder has changed since it was identified."""

from beliefscope.pipeline import entry

entry.run("beliefscope.pipeline.verification:verify")
