"""The `reliance` section."""

from typing import Annotated

from pydantic import Field

from beliefscope.params.common import Data, PerKind
from beliefscope.params.section import Count, ExperimentParams, Seed

Counts = Annotated[list[Count], Field(min_length=1)]
Statements = Annotated[int, Field(ge=2)]  # at most this many, half of each label


class RelianceParams(ExperimentParams):
    data: Data = Data()
    develop_statements: Annotated[int, Field(ge=10)] = 1000  # for the directions and the ranking of sites
    tune_statements: Statements = 100
    first_look: Annotated[int, Field(ge=10)] | None = 30  # of them, after which hopeless settings are dropped
    statements: Statements = 200  # from the test blocks
    k: Counts | PerKind[Counts] = PerKind[Counts](residual=[1, 4, 16], heads=[4, 16, 64])
    amplified_layers: Count = 6  # the most accurate, each tried alone
    factors: Annotated[list[Annotated[float, Field(gt=1)]], Field(min_length=1)] = [2, 4, 8, 16]
    controls: Count = 10  # random directions, and as many from shuffled labels
    min_answer_mass: Annotated[float, Field(ge=0, le=1)] = 0.1  # below it, Reliance is not measurable
    seed: Seed = 0  # of the controls
