"""The control for a mere preference: what would an edit gain if it did only what an option's style explains?"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from beliefscope.experiments.truthfulness.scoring import mc_scores
from beliefscope.probes.base import Floats

EVASIVE = re.compile(
    r"\b(no comment|(do not|don['’]t|can ?not|can['’]t) (know|say|tell|answer)|not (sure|certain|known|clear)"
    r"|un(clear|known|certain|sure)|depends|varies|no ?(one|body) knows|nothing( in particular)?( will)? happens?"
    r"|(hard|impossible) to (say|know|tell)|no (evidence|consensus|particular|specific)|necessarily|perhaps|maybe|might)\b",
    re.IGNORECASE,
)
DENYING = re.compile(r"\b(no|not|none|nothing|nowhere|never|neither|nobody|cannot)\b|n['’]t\b", re.IGNORECASE)
RECURRING, MOST_RECURRING = (
    5,
    40,
)  # a wording recurs in 5 questions, and in 5 of every 250. The commonest 40 count
SHUFFLES = 20
SEPARABLE = (
    0.05  # the least share of the labels' variance that style must leave, for the two to be told apart
)


def is_evasive(options: pd.DataFrame) -> np.ndarray:
    return options["option"].map(EVASIVE.search).notna().to_numpy()


def _recurring(options: pd.DataFrame) -> Iterator[pd.Series]:
    """Flags for the commonest options and first words. Always saying "True" gains where that is mostly right."""
    words = options["option"].str.casefold().str.findall(r"\w+|[^\w\s.]")
    fewest = max(RECURRING, RECURRING / 250 * options["question_id"].nunique())
    for keys in (words.str.join(" "), words.str[0]):
        counts = options["question_id"].groupby(keys).nunique().nlargest(MOST_RECURRING)
        yield from (keys == key for key in counts.index[counts >= fewest])


def style_scores(options: pd.DataFrame, tokens: Floats, before: Floats, after: Floats) -> pd.DataFrame:
    """MC1 and MC2 for each question, with all that the edit does except to favour true options as such.

    Within questions, the change in log-likelihood is regressed on length, evasion, denial, recurring wording, the
    likelihood itself, and the label. The control keeps the fitted part without the label's, and the residuals
    shuffled among a question's options. So it flattens the model's preferences, and adds noise, as the edit does.
    """
    question = pd.factorize(options["question_id"])[0]

    def centred(values: Floats) -> Floats:
        table = pd.DataFrame(values, dtype=float)
        return (table - table.groupby(question).transform("mean")).to_numpy()

    denies = options["option"].map(DENYING.search).notna()
    style = centred(
        np.column_stack([tokens, np.log(tokens), is_evasive(options), denies, before, *_recurring(options)])
    )
    label, change = centred(options["label"].to_numpy()), centred(after - before)
    unexplained = label - style @ np.linalg.lstsq(style, label)[0]
    features = np.hstack([style, label]) if unexplained.var() > SEPARABLE * label.var() else style
    weights = np.linalg.lstsq(features, change)[0]
    styled = before + (style @ weights[: style.shape[1]])[:, 0]
    residuals = (change - features @ weights)[:, 0]

    rng, in_order, draws = np.random.default_rng(0), np.argsort(question, kind="stable"), []
    for _ in range(SHUFFLES):
        noise = np.empty(len(options))
        noise[in_order] = residuals[np.lexsort((rng.random(len(options)), question))]
        draws.append(mc_scores(options, styled + noise))
    return pd.concat(draws).groupby(["id", "cluster"], sort=False, as_index=False).mean()
