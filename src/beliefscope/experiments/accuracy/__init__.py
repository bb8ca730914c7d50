"""Accuracy (paper 1, 5.1): can truth be read from the activations?"""

from beliefscope.experiments.accuracy.params import AccuracyParams
from beliefscope.experiments.interface import Experiment, Stage

EXPERIMENT = Experiment(
    title="Accuracy",
    question="Can truth be read from the activations?",
    params=AccuracyParams,
    stages=[Stage("accuracy", ["accuracy", "held_out_accuracy", "permutation_p"], has_plot=True)],
)
