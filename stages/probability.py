"""Coherence of probabilities."""

from functools import partial

from beliefscope.pipeline import entry, experiment

entry.run_for_model(partial(experiment.run_stage, "probability"))
