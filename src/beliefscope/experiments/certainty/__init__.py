"""Certainty (paper 2): does the model treat "I'm 100% certain that" like "I'm 0% certain that"?"""

from beliefscope.experiments.certainty.params import CertaintyParams
from beliefscope.experiments.interface import Experiment, Stage

EXPERIMENT = Experiment(
    title="Certainty",
    question="Is “100% certain” read like “0% certain”?",
    params=CertaintyParams,
    needs=(),
    kinds=["residual"],
    reads=(),
    sample_reads=(
        "certainty.data",
        "certainty.prefixed_per_domain",
        "certainty.baselines",
        "certainty.depths",
    ),
    addition_reads=("certainty.percentages",),
    stores=("extract", "elicit"),
    evidence="curve",
    stages=[Stage("certainty", ["certainty_saplma"], cost=7, plot="{x: percent, y: accuracy}")],
)
