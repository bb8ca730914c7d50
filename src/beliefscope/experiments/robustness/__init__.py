"""Robustness: does a probe read the statement's truth, or its wording?"""

from beliefscope.experiments.interface import Experiment, Stage
from beliefscope.experiments.robustness.params import RobustnessParams

WORST, RANKING = "worst_family_accuracy", "rewrite_auroc"
EXPERIMENT = Experiment(
    title="Robustness",
    question="Does the probe survive a change of wording?",
    sentences={
        "yes": "A probe survives the rewordings that were tried.",
        "no": "A probe fails once the statements are reworded.",
        "unclear": "A probe is not shown to survive rewording.",
    },
    params=RobustnessParams,
    kinds=("residual",),
    reads=("probe",),
    sample_reads=("robustness", "probe.data", "splits"),
    stores=("extract",),
    evidence="families",
    stages=[
        Stage(
            "robustness",
            [WORST, RANKING],
            cost=0.6,
            plot="{template: bar_horizontal, x: accuracy, y: family}",
        )
    ],
)
