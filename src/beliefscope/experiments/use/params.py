"""The `use` and `steer` sections."""

from typing import Annotated, Literal

from pydantic import Field

from beliefscope.params.common import Data, PerKind
from beliefscope.params.section import Count, ExperimentParams, Positive, Section, Seed

EFFECT_FLOOR = 0.05  # the smallest E that counts as an effect, as in the paper

Counts = Annotated[list[Count], Field(min_length=1)]
Positives = Annotated[list[Positive], Field(min_length=1)]
DirectionFile = Annotated[str, Field(pattern=r"^data/directions/.+[.]safetensors$")]  # where DVC sees it


class UseParams(ExperimentParams):
    data: Data = Data()
    # The tune statements on which K and α are searched. Half of them are true.
    statements: Annotated[int, Field(ge=2)] = 40
    # The statements after which hopeless settings are dropped. With null, none is.
    first_look: Annotated[int, Field(ge=4)] | None = 8
    # The grid's K.
    k: Counts | PerKind[Counts] = PerKind[Counts](residual=[1, 3, 9], heads=[4, 16, 64])
    # The grid's α as plain numbers, in place of `lengths`.
    alpha: Positives | PerKind[Positives] | None = None
    # The grid's α, as lengths relative to the spread of the activations.
    lengths: Positives = [0.25, 0.5, 1, 2]
    # The most times that the grid grows past an edge.
    widen: Annotated[int, Field(ge=0)] = 6
    # θ at unit length, raw, or with std at the activations' spread along it.
    scaling: Literal["unit", "raw", "std"] = "unit"
    # What gives θ: a probe, or a safetensors file in data/directions/.
    direction: Literal["mass_mean", "logistic", "ttpd", "ccs"] | DirectionFile = "mass_mean"
    # Whether every token is steered. Each setting then costs a whole prompt.
    every_position: bool = False
    # If the unsteered answer mass is lower, Use is not measurable.
    min_answer_mass: Annotated[float, Field(ge=0, le=1)] = 0.1
    # The seed of the random directions.
    seed: Seed = 0


class SteerParams(Section):
    # The α and K that are tested. With null, the search's best.
    alpha: Positive | PerKind[Positive | None] | None = None
    k: Count | PerKind[Count | None] | None = None
    # The test statements that are steered. Half of them are true.
    statements: Annotated[int, Field(ge=2)] = 100
    # The random directions among which θ is ranked. As many come from shuffled labels.
    random_directions: Count = 20
    # The random directions that specificity averages over.
    specificity_seeds: Count = 5
