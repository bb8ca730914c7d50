"""Uniformity (paper 1, 5.4): is it the same direction in every domain?"""

from beliefscope.experiments.interface import Experiment, Stage
from beliefscope.experiments.uniformity.params import UniformityParams

EXPERIMENT = Experiment(
    title="Uniformity",
    question="Does one probe serve every domain?",
    sentences={
        "yes": "A probe works on domains that it was not trained on.",
        "partly": "A probe is shown to work on only some of the domains that it was not trained on.",
        "no": "A probe does not work on domains that it was not trained on.",
        "unclear": "A probe is not shown to work on domains that it was not trained on.",
    },
    params=UniformityParams,
    reads=("probe.C",),
    sample_reads=("uniformity.data", "uniformity.probe"),
    uses_plugin_files=True,
    stores=("extract/accuracy",),
    evidence="unseen_domains",
    stages=[Stage("uniformity", ["uniformity"], plot="{template: bar_horizontal, x: accuracy, y: domain}")],
)
