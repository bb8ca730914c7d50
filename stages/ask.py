"""Have the model write text, and run the tasks that rest on it."""

from beliefscope.pipeline import entry

entry.run("ask")
