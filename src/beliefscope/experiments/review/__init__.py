"""Review: an out-of-fold score for every row of the user's files, to help find wrong labels."""

from beliefscope.experiments.interface import Experiment, Stage

EXPERIMENT = Experiment(title="Review", params=None, needs=(), stages=[Stage("review", export="review")])
