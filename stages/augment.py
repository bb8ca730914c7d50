"""Read the datasets, and derive negations, compounds and prefixed statements."""

from beliefscope.pipeline import entry

entry.run("augment")
