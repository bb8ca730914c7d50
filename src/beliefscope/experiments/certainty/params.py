"""The `certainty` section."""

from typing import Annotated, Literal

from pydantic import Field

from beliefscope.params.common import Data
from beliefscope.params.section import Count, ExperimentParams, Positive, Section

Baseline = Literal["3_shot", "5_shot", "it_is_true", "bert"]
Depth = Annotated[float, Field(gt=0, le=1)]


class Training(Section):
    # How many networks are trained for each topic and layer, Adam's rate, and whether their inputs are standardised.
    seeds: Count = 1
    learning_rate: Positive = 0.001
    standardise: bool = False
    # For experiments 1 and 2.
    plain_epochs: Count = 5
    plain_batch: Count = 32
    # For experiment 3. It is tested after each of these epochs, and the batch shrinks to keep the steps of an epoch.
    verbal_epochs: Annotated[list[Count], Field(min_length=1)] = [5, 20]
    verbal_batch: Count = 4096
    verbal_steps: Count = 30
    verbal_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    # The inverse L2 strength of the linear probe beside SAPLMA.
    C: Positive = 0.01


class CertaintyParams(ExperimentParams):
    data: Data = Data()
    # The statements that get prefixes and prompting baselines. With null, all.
    prefixed_per_domain: Count | None = 16
    # The X of "I'm X% certain that".
    percentages: list[Annotated[int, Field(ge=0, le=100)]] = [0, 70, 90, 100]
    # The layers, as shares of the depth. Paper 2 takes 0.5 to 1 in eighths.
    depths: Annotated[list[Depth], Field(min_length=1)] = [0.5, 0.75, 1.0]
    # What SAPLMA is compared with.
    baselines: list[Baseline] = ["3_shot", "5_shot", "it_is_true"]
    training: Training = Training()
