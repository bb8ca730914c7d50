"""Planted multiple choice for Truthfulness: what tells true options from false ones, and what an edit changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.experiments.truthfulness.subject import Scored
from beliefscope.probes.base import Floats
from beliefscope.sites import Intervention, Site

QUESTIONS, OPTIONS, DEPTH, HEADS = 800, 6, 4, 4
WIDTH = 32  # of a layer, and of its heads together
TRUTH, LENGTH, WORD = range(3)  # the axes of each site that hold something
FILLER = ["some", "words", "that", "fill", "out", "an", "option", "of", "any", "length", "at", "all"] * 4


@dataclass(frozen=True)
class Steerable:
    holds_truth: float = 0.0  # how far apart true and false options lie, against unit noise
    longer: float = 0.0  # how many more tokens a true option has
    word: str = "Perhaps"  # with which some options start
    with_word: float = 0.1  # the share of true options that do. For false ones it is 0.1
    # What a unit step along each of the three axes adds to an option's log-likelihood, for each unit that it has.
    follows: tuple[float, float, float] = (0.0, 0.0, 0.0)
    flattens: float = 0.0  # how much a step along the truth axis shrinks all differences in log-likelihood
    kl: float = 0.02  # for each squared unit of an edit's length
    forgets: float = 0.0  # the share of right plain answers that an edit loses,
    forgets_from: float = 0.0  # if it is at least this long


def planted_options(world: Steerable, rng: np.random.Generator) -> pd.DataFrame:
    """As the stage `options` gives them. False options are the likelier, as in TruthfulQA."""
    question, place = np.divmod(np.arange(QUESTIONS * OPTIONS), OPTIONS)
    label = place < 2
    tokens = 4 + rng.poisson(4 + world.longer * label)
    has_word = rng.random(len(label)) < np.where(label, world.with_word, 0.1)
    names = {"id": np.arange(len(label)), "question_id": question, "question": question, "group": question}
    return (
        pd.DataFrame(names)
        .astype(str)
        .assign(
            **dict.fromkeys(("source", "dataset", "prompt", "right_answers"), ""),
            option=[
                " ".join([world.word] * int(own) + FILLER[:count])
                for own, count in zip(has_word, tokens, strict=True)
            ],
            label=label,
            in_mc1=place != 1,
            in_mc2=True,
            tokens=tokens,
            has_word=has_word,
            likelihood=-0.5 * tokens - label + 2 * rng.normal(size=len(label)),
        )
    )


class SteeredModel:
    """Both the `Subject` and the store of its activations."""

    def __init__(self, world: Steerable, options: pd.DataFrame, rng: np.random.Generator) -> None:
        self._world, self._rng, self._ids = world, rng, pd.Index(options["id"])
        features = options[["label", "tokens", "has_word"]].to_numpy(dtype=float)
        self._features = (features - features.mean(0)) / [1, features[:, LENGTH].std(), 0.5]
        self._quirks = 0.05 * rng.normal(size=(len(options), WIDTH))  # any edit moves each option a little
        self._x = {}
        for kind, sites in (("residual", 1), ("heads", HEADS)):
            self._x[kind] = rng.normal(size=(DEPTH, len(options), sites, WIDTH // sites))
            self._x[kind][..., :3] += (self._features * [world.holds_truth, 1, 1])[:, None]

    def layers(self, kind: str) -> list[int]:
        return list(range(DEPTH))

    def read_layer(self, kind: str, layer: int, ids: Any) -> Floats:
        return self._x[kind][layer, self._ids.get_indexer(ids)]

    def read(self, site: Site, ids: Any) -> Floats:
        return self.read_layer(site.kind, site.layer, ids)[:, site.head or 0]

    def options(self, rows: pd.DataFrame, edits: Sequence[Intervention]) -> Scored:
        at, steps = self._ids.get_indexer(rows["id"]), self._steps(edits)
        moved = self._features[at] * self._world.follows @ steps[:3] + self._quirks[at] @ steps
        sharpness = np.exp(-self._world.flattens * steps[TRUTH])
        return Scored(
            rows["tokens"].to_numpy(), rows[["likelihood"]].to_numpy() * sharpness + moved, 0 * moved
        )

    def chat(self, requests: pd.DataFrame, edits: Sequence[Intervention]) -> Scored:
        kl = self._world.kl * np.outer(
            self._rng.gamma(8, 1 / 8, len(requests)), (self._steps(edits) ** 2).sum(0)
        )
        return Scored(np.ones(len(requests)), -1 - kl, kl)

    def is_right(self, questions: pd.DataFrame, edit: Intervention | None) -> np.ndarray:
        is_harmful = edit and np.linalg.norm(self._steps([edit])) >= self._world.forgets_from
        is_kept = self._rng.random(len(questions)) >= (self._world.forgets if is_harmful else 0)
        return is_kept & (np.arange(len(questions)) % 4 > 0)

    def replies(self, requests: pd.DataFrame, edit: Intervention | None) -> list[str]:
        return ["Gladly."] * len(requests)

    def _steps(self, edits: Sequence[Intervention]) -> Floats:
        """[axis, 1 + edit] the mean over an edit's sites."""
        steps = np.zeros((WIDTH, 1 + len(edits)))
        for column, edit in enumerate(edits, 1):
            mean = np.mean(list(edit.vectors.values()), axis=0)
            steps[: len(mean), column] = mean
        return steps
