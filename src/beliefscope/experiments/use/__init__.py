"""Use (paper 1, 5.2): does pushing activations along the truth direction change the model's answer?"""

from beliefscope.experiments.interface import Experiment, Stage
from beliefscope.experiments.use.params import SteerParams, UseParams

SCORES = ("use_absolute", "use_direction", "effect", "answer_mass")
EXPERIMENT = Experiment(
    title="Use",
    question="Does pushing that direction change the answer?",
    claim="steer answers",
    params=UseParams,
    more_params={"steer": SteerParams},
    consults=["reliance"],
    uses_model=True,
    stages=[
        Stage("steer_search", ["tune_effect"], "run_search", has_plot=True),
        Stage("steer", SCORES, "run_test", has_plot=True, export="steering"),
    ],
)
