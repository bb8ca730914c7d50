"""Coherence across logical forms, at the sweep's best sites."""

from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.logic.analysis import logic
from beliefscope.experiments.logic.params import LogicParams
from beliefscope.stats.tables import Tables


def run(inputs: Inputs) -> Tables:
    sites, params = inputs.table("probe", "sites"), inputs.params
    return logic(inputs.store(), inputs.sample("logic"), sites, params[LogicParams], params.probe.C)
