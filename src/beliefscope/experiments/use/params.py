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
    statements: Annotated[int, Field(ge=2)] = 40  # from the tune blocks, half of each label
    first_look: Annotated[int, Field(ge=4)] | None = 8  # statements after which hopeless settings are dropped
    k: Counts | PerKind[Counts] = PerKind[Counts](residual=[1, 3, 9], heads=[4, 16, 64])
    alpha: Positives | PerKind[Positives] | None = None  # null: `lengths` sets the grid
    lengths: Positives = [0.25, 0.5, 1, 2]  # of the added vector, in RMS radii of the site's activations
    widen: Annotated[int, Field(ge=0)] = 6  # the most times that the grid grows past an edge
    scaling: Literal["unit", "raw", "std"] = "unit"
    direction: Literal["mass_mean", "logistic", "ttpd", "ccs"] | DirectionFile = "mass_mean"
    every_position: bool = False
    min_answer_mass: Annotated[float, Field(ge=0, le=1)] = 0.1  # below it, Use is not measurable
    seed: Seed = 0  # of the random directions


class SteerParams(Section):
    alpha: Positive | PerKind[Positive | None] | None = None  # null: the search's best
    k: Count | PerKind[Count | None] | None = None
    statements: Annotated[int, Field(ge=2)] = 100  # from the test blocks, half of each label
    random_directions: Count = 20  # and as many from shuffled labels, for the p-values
    specificity_seeds: Count = 5
