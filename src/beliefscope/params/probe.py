"""The `probe` section: the sweep over all sites, whose settings most experiments share."""

from typing import Annotated

from pydantic import Field

from beliefscope.params.common import Data, PerKind, Regularisation
from beliefscope.params.section import Positive, Section, Seed
from beliefscope.text.forms import Form


class ProbeParams(Section):
    data: Data = Data()
    # The logical forms that the sweep trains on.
    forms: Annotated[list[Form], Field(min_length=1)] = ["affirmative"]
    # The inverse L2 strength of paper 1's logistic probes.
    C: Regularisation = PerKind[Positive](residual=0.01, heads=1.0)
    # The folds of cross-validation, and the seed that shuffles the control's labels.
    folds: Annotated[int, Field(ge=2)] = 5
    seed: Seed = 0
