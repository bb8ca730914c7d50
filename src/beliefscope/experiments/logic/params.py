"""The `logic` section."""

from beliefscope.params.common import Data
from beliefscope.params.probe_choice import ProbeChoice
from beliefscope.params.section import Count, ExperimentParams, Share


class LogicParams(ExperimentParams):
    data: Data = Data(per_domain=40)
    probe: ProbeChoice = "logistic"
    test_share: Share = 0.25
    seeds: Count = 5
