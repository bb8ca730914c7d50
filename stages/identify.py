"""Pin a model's name to a revision and a dtype."""

from beliefscope.pipeline import entry

entry.run("identify")
