"""Check that no model's folder has changed since it was identified."""

from beliefscope.pipeline import entry, verification

entry.run(verification.verify)
