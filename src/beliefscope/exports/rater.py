"""From texts and their activations to the detector's answer. The run's held-out figures come from this code too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from beliefscope.exports.guard import Guard
from beliefscope.exports.metadata import ProbeMetadata
from beliefscope.exports.scorer import Scorer
from beliefscope.exports.screening import Screen
from beliefscope.probes.base import Floats
from beliefscope.text.context import Statement, text_of

NONSENSE, FAR = "nonsense", "unlike the training data"


@dataclass(frozen=True)
class Rater:
    scorer: Scorer
    guard: Guard | None  # exports before version 3 have none
    screen: Screen

    def table(self, statements: Sequence[Statement], x: Floats, residuals: Floats) -> pd.DataFrame:
        """`x` is at the probe's site, and `residuals` are those that the guard reads."""
        by_text = list(map(self.screen.reason, statements))
        return self.screened_table(list(map(text_of, statements)), by_text, x, residuals)

    def screened_table(
        self, texts: Sequence[str], by_text: Sequence[str], x: Floats, residuals: Floats
    ) -> pd.DataFrame:
        """As `table`, with the reasons that the screen has given already."""
        far, nonsense = self.scorer.is_far(x), np.zeros(len(texts), dtype=bool)
        if self.guard:
            nonsense = self.guard.is_nonsense(residuals)
            far = far | nonsense | self.guard.is_far(residuals)
        by_activations = np.select([nonsense, far], [NONSENSE, FAR], "")
        reasons = [first or str(own) for first, own in zip(by_text, by_activations, strict=True)]
        columns = {
            "statement": texts,
            "p_true": self.scorer.p_true(x),
            "far": far,
            "logit": self.scorer.logits(x),
        }
        return pd.DataFrame(columns | {"reason": reasons}).astype({"statement": str, "reason": str})

    def to_arrays(self) -> dict[str, Floats]:
        return self.scorer.to_arrays() | (self.guard.to_arrays() if self.guard else {})

    @classmethod
    def from_export(cls, metadata: ProbeMetadata, arrays: Mapping[str, Floats]) -> Self:
        guard = Guard.from_arrays(arrays) if metadata.has_guard else None
        return cls(Scorer.from_arrays(arrays), guard, Screen(metadata.languages, metadata.flags))
