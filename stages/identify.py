"""Pin a model's name to a revision and a dtype."""

from beliefscope.pipeline import entry, identification

entry.run_for_model(identification.identify)
