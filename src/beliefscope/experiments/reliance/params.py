"""The `reliance` section."""

from typing import Annotated

from pydantic import Field

from beliefscope.params.common import Data, PerKind
from beliefscope.params.section import Count, ExperimentParams, Seed

Counts = Annotated[list[Count], Field(min_length=1)]
Statements = Annotated[int, Field(ge=2)]  # at most this many, half of each label


class RelianceParams(ExperimentParams):
    data: Data = Data()
    # The most statements that are taken from develop, tune and test. Half of them are true.
    develop_statements: Annotated[int, Field(ge=10)] = 1000
    tune_statements: Statements = 100
    statements: Statements = 200
    # The tune statements after which hopeless settings are dropped. With null, none is.
    first_look: Annotated[int, Field(ge=10)] | None = 30
    # How many of the best sites are edited together.
    k: Counts | PerKind[Counts] = PerKind[Counts](residual=[1, 4, 16], heads=[4, 16, 64])
    # The best layers, each of which is amplified alone, and the factors that are tried.
    amplified_layers: Count = 6
    factors: Annotated[list[Annotated[float, Field(gt=1)]], Field(min_length=1)] = [2, 4, 8, 16]
    # Random directions, and as many from shuffled labels, with their seed. With fewer than 10, p cannot reach 0.05.
    controls: Count = 10
    seed: Seed = 0
    # If the unedited answer mass is lower, Reliance is not measurable.
    min_answer_mass: Annotated[float, Field(ge=0, le=1)] = 0.1
