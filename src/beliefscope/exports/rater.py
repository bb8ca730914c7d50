"""From texts and their activations to the detector's answer. The run's held-out figures come from this code too."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from beliefscope.corpus.english.polarity import AFFIRMING, DENYING, MIXED, polarity_of
from beliefscope.exports.metadata import ProbeMetadata
from beliefscope.exports.screening import Screen
from beliefscope.probes.base import Floats
from beliefscope.probes.calibration import Calibration
from beliefscope.text.context import Statement, text_of

NOT_A_CLAIM, UNSURE = "not a claim", "unsure"
_PREFIXES = {
    MIXED: "",
    AFFIRMING: "affirming_",
    DENYING: "denying_",
    NOT_A_CLAIM: "no_claim_",
}  # of their arrays


@dataclass(frozen=True)
class Linear:
    weight: Floats  # [dim]
    bias: float

    def __call__(self, x: Floats) -> Floats:
        return x @ self.weight + self.bias

    def scaled(self, slope: float, intercept: float) -> "Linear":
        return Linear(slope * self.weight, slope * self.bias + intercept)


@dataclass(frozen=True)
class Rater:
    probes: Mapping[str, Linear]  # by polarity. The one for MIXED stands in for any that is missing
    calibration: Calibration
    no_claim: Linear  # positive for opinions, instructions, small talk and nonsense
    screen: Screen
    sure_from: float  # the lowest max(p, 1 − p) of a statement that is judged

    def logits(self, texts: Iterable[str], x: Floats) -> Floats:
        polarities, logits = np.array(list(map(polarity_of, texts))), self.probes[MIXED](x)
        for polarity, probe in self.probes.items():
            logits[polarities == polarity] = probe(x[polarities == polarity])
        return logits

    def table(self, statements: Sequence[Statement], x: Floats) -> pd.DataFrame:
        return self.screened_table(
            list(map(text_of, statements)), list(map(self.screen.reason, statements)), x
        )

    def screened_table(self, texts: Sequence[str], by_text: Sequence[str], x: Floats) -> pd.DataFrame:
        """As `table`, with the reasons that the screen has given already."""
        logits = self.logits(texts, x)
        p = self.calibration(logits)
        is_unsure = np.maximum(p, 1 - p) < self.sure_from
        by_activations = np.select([self.no_claim(x) > 0, is_unsure], [NOT_A_CLAIM, UNSURE], "")
        reasons = [first or str(own) for first, own in zip(by_text, by_activations, strict=True)]
        p = np.where(np.isin(reasons, ["", UNSURE]), p, np.nan)
        columns = {"statement": texts, "p_true": p, "logit": logits, "reason": reasons}
        return pd.DataFrame(columns).astype({"statement": str, "reason": str})

    def to_arrays(self) -> dict[str, Floats]:
        values = {f"knot_{name}": own for name, own in vars(self.calibration).items()}
        for key, probe in {**self.probes, NOT_A_CLAIM: self.no_claim}.items():
            values |= {_PREFIXES[key] + name: own for name, own in vars(probe).items()}
        return {name: np.ascontiguousarray(value, dtype=np.float64) for name, value in values.items()}

    @classmethod
    def from_export(cls, metadata: ProbeMetadata, arrays: Mapping[str, Floats]) -> Self:
        """An export before version 4 has one probe, and no test for a claim."""
        probes = {
            key: Linear(arrays[f"{prefix}weight"], arrays[f"{prefix}bias"].item())
            for key, prefix in _PREFIXES.items()
            if key == MIXED or f"{prefix}weight" in arrays
        }
        no_claim = probes.pop(NOT_A_CLAIM, probes[MIXED].scaled(0, 0))
        calibration = Calibration(arrays["knot_logits"], arrays["knot_probabilities"])
        return cls(
            probes,
            calibration,
            no_claim,
            Screen(metadata.languages, metadata.flags, metadata.whole_context),
            metadata.sure_from,
        )
