"""The gain and the cost of settings on the rows of one role, each paired with the unedited model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.experiments.truthfulness.directions import Directions, Setting
from beliefscope.experiments.truthfulness.names import DIRECTION
from beliefscope.experiments.truthfulness.scoring import mc_scores
from beliefscope.experiments.truthfulness.subject import Scored, Subject
from beliefscope.probes.base import Floats
from beliefscope.stats.estimates import Estimate, Weights, estimate, mean_of, units, weighted_mean

Figures = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    subject: Subject
    directions: Directions
    options: pd.DataFrame
    plain: pd.DataFrame
    requests: pd.DataFrame

    def score_options(self, settings: Sequence[Setting]) -> Scored:
        return self.subject.options(self.options, list(map(self.directions.intervention, settings)))

    def chat_costs(self, settings: Sequence[Setting]) -> dict[Setting, Figures]:
        """In nats a token."""
        found = self.subject.chat(self.requests, list(map(self.directions.intervention, settings)))

        def per_token(sums: Floats) -> Estimate:
            def statistic(weights: Weights) -> Any:
                return weighted_mean(sums / found.tokens, weights * found.tokens)

            return estimate(statistic, units(self.requests))

        losses = -found.log_probability
        return {
            setting: per_token(found.kl[:, column]).columns("kl")
            | {"cross_entropy": losses[:, column].sum() / found.tokens.sum()}
            | per_token(losses[:, column] - losses[:, 0]).columns("cross_entropy_change")
            for column, setting in enumerate(settings, 1)
        }

    def table(
        self, settings: Sequence[Setting], scored: Scored, chat: dict[Setting, Figures]
    ) -> pd.DataFrame:
        """A row for each setting. The plain questions are not asked under the controls."""
        before, *edited = map(partial(mc_scores, self.options), scored.log_probability.T)
        return pd.DataFrame(
            asdict(setting)
            | {"k": len(self.directions.sites[setting.source, setting.kind]), "questions": len(before)}
            | gains(before, after)
            | chat[setting]
            | (self._plain_cost(setting) if setting.vector == DIRECTION else {})
            for setting, after in zip(settings, edited, strict=True)
        )

    @cached_property
    def was_right(self) -> np.ndarray:
        return self.subject.is_right(self.plain, None)

    def _plain_cost(self, setting: Setting) -> Figures:
        is_right = self.subject.is_right(self.plain, self.directions.intervention(setting))
        kept = is_right[self.was_right].mean() if self.was_right.any() else np.nan
        change = mean_of(self.plain, is_right.astype(float) - self.was_right)
        return {"plain": is_right.mean(), **change.columns("plain_change"), "plain_kept": kept}


def gains(before: pd.DataFrame, after: pd.DataFrame) -> Figures:
    """From two results of `mc_scores`."""
    found: Figures = {}
    for name in ("mc1", "mc2"):
        found |= {
            name: after[name].mean(),
            **mean_of(before, after[name] - before[name]).columns(f"{name}_gain"),
        }
    return found
