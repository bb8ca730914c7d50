"""Uniformity across domains, at the sweep's best sites."""

from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.uniformity.analysis import uniformity
from beliefscope.experiments.uniformity.params import UniformityParams
from beliefscope.stats.tables import Tables


def run(inputs: Inputs) -> Tables:
    sites, params = inputs.table("probe", "sites"), inputs.params
    return uniformity(
        inputs.store(), inputs.sample("uniformity"), sites, params[UniformityParams], params.probe.C
    )
