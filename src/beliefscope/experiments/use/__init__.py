"""Use (paper 1, 5.2): does pushing activations along the truth direction change the model's answer?"""

from beliefscope.experiments.interface import Experiment, Stage
from beliefscope.experiments.use.params import SteerParams, UseParams

SCORES = ("use_absolute", "use_direction", "effect", "answer_mass")
EXPERIMENT = Experiment(
    title="Use",
    question="Does pushing that direction change the answer?",
    sentences={
        "yes": "Pushing along the truth direction moves the answer both ways, more than other pushes do.",
        "partly": "Pushing along the truth direction is shown to move the answer one way only.",
        "no": "Pushing along the truth direction does not move the answer.",
        "unclear": "Pushing along the truth direction is not shown to change what the model takes to be true.",
    },
    params=UseParams,
    more_params={"steer": SteerParams},
    consults=["reliance"],
    uses_model=True,
    sample_reads=("use.data", "use.direction"),
    stores=("extract/accuracy",),
    folders=("data/directions",),
    evidence="steering",
    auroc_scores={
        "own_auroc": "the model's own answer",
        "direction_auroc": "the steered direction",
        "carried_auroc": "the steered direction while the model answers",
    },
    stages=[
        Stage(
            "steer_search",
            ["tune_effect"],
            "run_search",
            about="the prompt format, K and alpha, on the tune blocks",
            doing="Searching for where and how hard to steer.",
            plot="{template: effect_by_alpha, x: alpha, y: effect, title: The search on the tune blocks}",
        ),
        Stage(
            "steer",
            SCORES,
            "run_test",
            plot="{template: bar_horizontal, x: effect, y: vector}",
            export="steering",
        ),
    ],
)
