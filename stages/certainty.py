"""The three experiments of paper 2."""

from functools import partial

from beliefscope.pipeline import entry, experiment

entry.run_for_model(partial(experiment.run_stage, "certainty"))
