"""Sweep probes over every site, and find the mass-mean directions."""

from beliefscope.pipeline import entry

entry.run_for_model("beliefscope.pipeline.experiment:run_stage", "probe")
