"""The `logic` section."""

from beliefscope.params.common import Data
from beliefscope.params.probe_choice import ProbeChoice
from beliefscope.params.section import Count, ExperimentParams, Share

FACTS_PER_DOMAIN = 40  # under per_domain: auto


class LogicParams(ExperimentParams):
    data: Data = Data(per_domain="auto")
    # One of our probes, or any scikit-learn classifier.
    probe: ProbeChoice = "logistic"
    # The share of blocks that is tested on, and how often it is redrawn.
    test_share: Share = 0.25
    seeds: Count = 5
