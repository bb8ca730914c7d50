"""Coherence, logic (paper 1, 5.3): does a probe trained on some logical forms read the others?"""

from beliefscope.experiments.interface import Experiment, Stage
from beliefscope.experiments.logic.params import LogicParams

EXPERIMENT = Experiment(
    title="Coherence: logic",
    question="Does it survive “not”, “and” and “or”?",
    claim="cover negations and compounds after training on them",
    params=LogicParams,
    stages=[Stage("logic", ["coherence_logic"], has_plot=True)],
)
