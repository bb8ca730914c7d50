"""The `certainty` section."""

from typing import Annotated, Literal

from pydantic import Field

from beliefscope.params.common import Data
from beliefscope.params.section import Count, ExperimentParams, Positive, Section

Baseline = Literal["3_shot", "5_shot", "it_is_true", "bert"]
Depth = Annotated[float, Field(gt=0, le=1)]


class Training(Section):
    seeds: Count = 1
    learning_rate: Positive = 0.001
    standardise: bool = False  # the paper feeds SAPLMA raw activations
    plain_epochs: Count = 5
    plain_batch: Count = 32
    verbal_epochs: Annotated[list[Count], Field(min_length=1)] = [5, 20]  # tested after each
    verbal_batch: Count = 4096
    verbal_steps: Count = 30  # the fewest steps in an epoch; with few rows, the batch shrinks to keep them
    verbal_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    C: Positive = 0.01  # of the linear probe beside SAPLMA


class CertaintyParams(ExperimentParams):
    data: Data = Data()
    prefixed_per_domain: Count | None = 16  # statements put under the prefixes; null: all of `data`
    percentages: list[Annotated[int, Field(ge=0, le=100)]] = [0, 70, 90, 100]
    depths: Annotated[list[Depth], Field(min_length=1)] = [0.5, 0.75, 1.0]
    baselines: list[Baseline] = ["3_shot", "5_shot", "it_is_true"]
    training: Training = Training()
