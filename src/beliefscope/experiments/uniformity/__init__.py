"""Uniformity (paper 1, 5.4): is it the same direction in every domain?"""

from beliefscope.experiments.interface import Experiment, Stage
from beliefscope.experiments.uniformity.params import UniformityParams

EXPERIMENT = Experiment(
    title="Uniformity",
    question="Does one probe serve every domain?",
    claim="carry over to new domains",
    params=UniformityParams,
    stages=[Stage("uniformity", ["uniformity"], has_plot=True)],
)
