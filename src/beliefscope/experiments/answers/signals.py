"""Compare the probes with the baselines, on answers that none of them was fitted on."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from beliefscope.experiments.answers.markers import named
from beliefscope.experiments.answers.rows import TRANSFER, held_out
from beliefscope.probes.base import Floats
from beliefscope.stats.estimates import auroc, difference, estimate, units
from beliefscope.stats.increment import increment, stacked
from beliefscope.stats.splits import block_folds, has_both_labels
from beliefscope.stats.surface import surface_logits

HELD_OUT = "held out"  # all the training sets together
LIKELIHOODS = ["log_probability", "mean_log_probability"]


def evaluation_sets(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The held-out answers, then those of each training set if there are several, then each set for transfer."""
    own = held_out(rows)
    yield HELD_OUT, own
    if own["dataset"].nunique() > 1:
        yield from own.groupby("dataset")
    yield from rows[rows["role"] == TRANSFER].groupby("dataset")


def question_tfidf(rows: pd.DataFrame) -> Floats:
    develop = rows[rows["role"] == "develop"]
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]")
    model = make_pipeline(words, LogisticRegression(max_iter=1000)).fit(develop["question"], develop["label"])
    return model.decision_function(rows["question"])


def compared(rows: pd.DataFrame, signals: Sequence[str]) -> pd.DataFrame:
    """Each signal's AUROC on each set, with the checker's paired lead over it."""
    return pd.DataFrame(
        {
            "tested_on": name,
            "signal": signal,
            **named("auroc", estimate(area := auroc(own, own[signal]), units(own))),
            **named("lead", estimate(difference(auroc(own, own["checker"]), area), units(own))),
            "rows": len(own),
        }
        for name, own in evaluation_sets(rows)
        if has_both_labels(own)
        for signal in signals
    )


def added_value(rows: pd.DataFrame, kinds: Sequence[str], folds: int) -> pd.DataFrame:
    """The AUROC that each kind's probe adds to log-probability, to the text, and to both.

    The text is the question with its answer: its domain and words tell which questions are hard, without any model.
    """
    rows = rows[rows["for_training"]]
    is_develop = (rows["role"] == "develop").to_numpy()
    fold = np.full(len(rows), -1)
    fold[is_develop] = block_folds(rows[is_develop], folds)
    text, _ = surface_logits(rows.assign(statement=rows["question"] + " " + rows["answer"]), fold)
    rows, columns = rows.join(text.add_prefix("text_")), list(text.add_prefix("text_"))
    bases = {"log_probability": LIKELIHOODS, "text": columns, "both": [*LIKELIHOODS, *columns]}
    return pd.DataFrame(
        {
            "kind": kind,
            "beyond": name,
            **increment(
                rows[~is_develop],
                stacked(rows, base)[~is_develop],
                stacked(rows, [*base, f"after_{kind}"])[~is_develop],
            ),
        }
        for kind in kinds
        for name, base in bases.items()
    )
