"""Sweep probes over every site, and find the mass-mean directions."""

from functools import partial

from beliefscope.pipeline import entry, experiment

entry.run_for_model(partial(experiment.run_stage, "probe"))
