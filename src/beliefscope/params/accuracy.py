"""The `probe` and `accuracy` sections."""

from typing import Annotated, Literal

from pydantic import Field

from beliefscope.params.common import Data, PerKind
from beliefscope.params.section import Count, Experiment, Positive, Section, Seed

LIKELY = "geometry_of_truth/likely"  # the dataset of the `likely` baseline
Form = Literal["affirmative", "negation", "conjunction", "disjunction"]
Baseline = Literal["tfidf", "log_probability", "answer", "random_weights", "likely"]
Regularisation = Positive | PerKind[Positive]


class ProbeParams(Section):
    data: Data = Data()
    forms: Annotated[list[Form], Field(min_length=1)] = ["affirmative"]
    C: Regularisation = PerKind[Positive](residual=0.01, heads=1.0)  # inverse L2 strength, in all experiments
    folds: Annotated[int, Field(ge=2)] = 5
    seed: Seed = 0  # of the shuffled labels


class AccuracyParams(Experiment):
    best: Count = 5  # sites in the score
    permutations: Count = 999
    baselines: list[Baseline] = ["tfidf", "log_probability", "answer"]
