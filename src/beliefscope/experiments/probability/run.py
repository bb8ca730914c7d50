"""Coherence of probabilities, at the sweep's best sites."""

from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.probability.analysis import probability
from beliefscope.experiments.probability.params import ProbabilityParams
from beliefscope.experiments.probability.sample import SELF_REPORT, TWO_SHOT
from beliefscope.stats.tables import Tables


def run(inputs: Inputs) -> Tables:
    sites, rows, params = inputs.table("probe", "sites"), inputs.sample("probability"), inputs.params
    answers, reports = inputs.answers(TWO_SHOT), inputs.answers(SELF_REPORT)
    return probability(
        inputs.store(TWO_SHOT), rows, sites, answers, reports, params[ProbabilityParams], params.probe.C
    )
