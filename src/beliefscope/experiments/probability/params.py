"""The `probability` section."""

from beliefscope.params.common import Data
from beliefscope.params.section import Count, ExperimentParams, Share

FACTS_PER_DOMAIN = 24  # under per_domain: auto


class ProbabilityParams(ExperimentParams):
    data: Data = Data(per_domain="auto")
    # The statements of each domain for which the model states a probability. With null, all.
    self_report_per_domain: Count | None = 4
    # The share of blocks that is tested on, and how often it is redrawn.
    test_share: Share = 0.3
    seeds: Count = 5
