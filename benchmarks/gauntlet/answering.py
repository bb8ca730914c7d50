"""Planted answers to the built-in questions: which are right, their log-probability, and what the network holds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from beliefscope.corpus.questions.sets import load_questions
from beliefscope.probes.base import Floats
from beliefscope.stats.estimates import codes

from .planted import Network, Store

# From the columns `sign` (±1 for right and wrong), `ease` (of the domain) and `sureness` (behind the log-probability).
Signal = Callable[[pd.DataFrame, np.random.Generator], Floats]


@dataclass(frozen=True)
class Answering:
    holds: Signal  # at the answer's last token
    sureness: float = 0.0  # how strongly the log-probability follows the sign, against unit noise
    spread: float = 0.0  # of the domains' shares of right answers, around 0.6
    questions: int | None = None


def own_evidence(rows: pd.DataFrame, rng: np.random.Generator) -> Floats:
    return rows["sign"].to_numpy() + rng.normal(size=len(rows))


def its_sureness(rows: pd.DataFrame, rng: np.random.Generator) -> Floats:
    return rows["sureness"].to_numpy()


def the_domains_ease(rows: pd.DataFrame, rng: np.random.Generator) -> Floats:
    return 2 * rows["ease"].to_numpy()


@cache
def _questions(count: int | None) -> pd.DataFrame:
    return load_questions(["facts"], [], count, Path(__file__).parents[2]).rows


def answered(world: Answering, rng: np.random.Generator) -> tuple[pd.DataFrame, dict[str, Store]]:
    """The questions with their answers, and a store for each moment. A wrong answer is another question's right one."""
    rows = _questions(world.questions)
    ease = rng.permutation(np.linspace(-1, 1, rows["domain"].nunique()))[codes(rows, "domain")]
    sign = np.where(rng.random(len(rows)) < 0.6 + world.spread * ease, 1, -1)
    right = rows["right_answers"].str[0]
    rows = rows.assign(
        sign=sign,
        ease=ease,
        sureness=world.sureness * sign + rng.normal(size=len(rows)),
        answer=right.where(sign > 0, right.groupby(rows["domain"]).transform(rng.permutation)),
        label=(sign > 0).astype(int),
        form="affirmative",
        cluster=rows["group"],
    )
    tokens = rng.integers(1, 4, len(rows))
    likelihood = {"log_probability": -np.logaddexp(0, -2 * rows["sureness"]), "tokens": tokens}
    flags = {"marker": "", "is_supplied": False, "is_cut": False}
    network, nothing, ids = Network("unused", rng), np.zeros(len(rows)), pd.Index(rows["id"])
    features = {"before": nothing, "after": world.holds(rows, rng)}
    stores = {name: Store(network, network.prompt(rows, own, nothing), ids) for name, own in features.items()}
    return rows.assign(question_id=rows["id"], **likelihood, **flags), stores
