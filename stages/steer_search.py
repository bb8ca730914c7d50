"""Search K and α on the tune blocks."""

from functools import partial

from beliefscope.pipeline import entry, experiment

entry.run_for_model(partial(experiment.run_stage, "steer_search"))
