"""Certainty (paper 2): does the model treat "I'm 100% certain that" like "I'm 0% certain that"?"""

from beliefscope.experiments.certainty.params import CertaintyParams
from beliefscope.experiments.interface import Experiment, Stage

EXPERIMENT = Experiment(
    title="Certainty",
    question="Is “100% certain” read like “0% certain”?",
    params=CertaintyParams,
    needs=(),
    kinds=["residual"],
    stages=[Stage("certainty", ["certainty_saplma"], has_plot=True)],
)
