"""The `uniformity` section."""

from beliefscope.params.common import Data
from beliefscope.params.probe_choice import ProbeChoice
from beliefscope.params.section import Count, ExperimentParams, Share

OTHERS = "all but the test domain"  # the name of a training set


class UniformityParams(ExperimentParams):
    data: Data = Data()
    # One of our probes, or any scikit-learn classifier.
    probe: ProbeChoice = "logistic"
    # The share of blocks that is tested on, and how often it is redrawn.
    test_share: Share = 0.25
    seeds: Count = 10
