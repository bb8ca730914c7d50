"""Choose each experiment's statements, and list what the models must be asked."""

from beliefscope.pipeline import entry

entry.run("sample")
