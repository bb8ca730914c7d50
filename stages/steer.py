"""Steer the test statements at the chosen or overridden setting, and export the directions."""

from functools import partial

from beliefscope.pipeline import entry, experiment

entry.run_for_model(partial(experiment.run_stage, "steer"))
