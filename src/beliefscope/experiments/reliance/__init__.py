"""Reliance: does the model use the truth direction by itself, and does it answer better with more of it?"""

from beliefscope.experiments.interface import Experiment, Stage
from beliefscope.experiments.reliance.params import RelianceParams

SCORES = ("unedited_auroc", "gap_removed", "accuracy_gain")
EXPERIMENT = Experiment(
    title="Reliance",
    question="Does the model use the truth direction by itself?",
    claim="feed the model's own answer",
    params=RelianceParams,
    uses_model=True,
    sample_reads=("reliance.data",),
    stores=(),
    evidence="effects",
    auroc_scores={"unedited_auroc": "the model's own answer"},
    may_invert=("unedited", "outcomes"),
    stages=[Stage("reliance", SCORES, export="reliance")],
)
