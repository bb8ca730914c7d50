"""Coherence, logic (paper 1, 5.3): does a probe trained on some logical forms read the others?"""

from beliefscope.experiments.interface import Experiment, Stage
from beliefscope.experiments.logic.params import LogicParams

EXPERIMENT = Experiment(
    title="Coherence: logic",
    question="Does it survive “not”, “and” and “or”?",
    sentences={
        "yes": "Once it is trained on them, a probe reads “not”, “and” and “or”.",
        "partly": "Even when trained on them, a probe is shown to read only some of “not”, “and” and “or”.",
        "unclear": "A probe is not shown to read “not”, “and” or “or”.",
    },
    params=LogicParams,
    reads=("probe.C",),
    sample_reads=("logic.data",),
    uses_plugin_files=True,
    stores=("extract/accuracy",),
    evidence="derived_forms",
    stages=[
        Stage("logic", ["coherence_logic"], cost=0.6, plot="{template: bar_horizontal, x: accuracy, y: form}")
    ],
)
