"""Coherence, probability (paper 1, 5.3): do a probe's probabilities obey the axioms?"""

from beliefscope.experiments.interface import Experiment, Stage
from beliefscope.experiments.probability.params import ProbabilityParams

SCORE = "coherence_probability"
EXPERIMENT = Experiment(
    title="Coherence: probability",
    question="Do its probabilities obey the axioms?",
    sentences={
        "yes": "A probe's probabilities mostly obey the axioms of probability.",
        "partly": "A probe's probabilities obey the axioms of probability only in part.",
        "no": "A probe's probabilities do not obey the axioms of probability.",
        "unclear": "A probe's probabilities are not shown to obey the axioms of probability.",
    },
    params=ProbabilityParams,
    reads=("probe.C",),
    sample_reads=("probability.data", "probability.self_report_per_domain"),
    stores=("elicit",),
    evidence="estimators",
    stages=[Stage("probability", [SCORE], cost=0.6, plot="{x: stated, y: observed}")],
)
