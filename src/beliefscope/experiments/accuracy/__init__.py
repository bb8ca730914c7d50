"""Accuracy (paper 1, 5.1): can truth be read from the activations?"""

from beliefscope.experiments.accuracy.params import AccuracyParams
from beliefscope.experiments.interface import Experiment, Stage

EXPERIMENT = Experiment(
    title="Accuracy",
    question="Can truth be read from the activations?",
    params=AccuracyParams,
    sample_reads=("accuracy", "probe.data", "probe.forms"),
    addition_reads=("accuracy.baselines",),
    stores=("extract", "elicit/elicited.parquet"),
    evidence="probe/reading",
    undermining=("accuracy",),
    stages=[
        Stage(
            "accuracy",
            ["accuracy", "held_out_accuracy", "permutation_p"],
            plot="{template: bar_horizontal, x: accuracy, y: domain}",
        )
    ],
)
