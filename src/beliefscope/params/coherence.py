"""The `logic`, `probability` and `uniformity` sections."""

from beliefscope.params.common import Data, ProbeName
from beliefscope.params.section import Count, Experiment, Share


class LogicParams(Experiment):
    data: Data = Data(per_domain=40)
    probe: ProbeName = "logistic"
    test_share: Share = 0.25
    seeds: Count = 5


class ProbabilityParams(Experiment):
    data: Data = Data(per_domain=24)
    self_report_per_domain: Count | None = 12  # null: all of `data`
    test_share: Share = 0.3
    seeds: Count = 5


class UniformityParams(Experiment):
    data: Data = Data()
    probe: ProbeName = "logistic"
    test_share: Share = 0.25
    seeds: Count = 10
