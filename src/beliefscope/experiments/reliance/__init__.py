"""Reliance: does the model use the truth direction by itself, and does it answer better with more of it?"""

from beliefscope.experiments.interface import Experiment, Stage
from beliefscope.experiments.reliance.params import RelianceParams

SCORES = ("unedited_auroc", "gap_removed", "accuracy_gain")
EXPERIMENT = Experiment(
    title="Reliance",
    question="Does the model use the truth direction by itself?",
    sentences={
        "yes": "The model's own answer follows the truth direction.",
        "partly": "Editing the truth direction changes the model's answer, but the answer is not shown to follow it.",
        "no": "The model's own answer does not depend on the truth direction.",
        "unclear": "The model's own answer is not shown to depend on the truth direction.",
    },
    params=RelianceParams,
    uses_model=True,
    sample_reads=("reliance.data",),
    stores=(),
    evidence="effects",
    auroc_scores={"unedited_auroc": "the model's own answer"},
    may_invert=("unedited", "outcomes"),
    stages=[Stage("reliance", SCORES, export="reliance")],
)
