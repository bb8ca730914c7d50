"""The `uniformity` section."""

from beliefscope.params.common import Data
from beliefscope.params.probe_choice import ProbeChoice
from beliefscope.params.section import Count, ExperimentParams, Share

OTHERS = "all but the test domain"  # the name of a training set


class UniformityParams(ExperimentParams):
    data: Data = Data()
    probe: ProbeChoice = "logistic"
    test_share: Share = 0.25
    seeds: Count = 10
