"""What the text alone gives away about the labels, with no language model."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from beliefscope.probes.base import Floats
from beliefscope.stats.estimates import class_weights
from beliefscope.text.context import full_texts
from beliefscope.text.phrasing import listed

WORD = r"\w+|[^\w\s]"  # punctuation marks count as words
STRONGEST = 10  # features in the sparse model of a family
NAMED = 3  # features in the description of a leak
AS_GOOD = 0.02  # a simpler family is named as the leak if its AUROC is this near the best
# How much further below chance than above it the text's models must reach for that to be named.
INVERSION = 0.1


@dataclass(frozen=True)
class Family:
    """One kind of feature of the text."""

    name: str
    x: sparse.csr_array  # [row, feature]
    features: list[str]  # for the description of a leak; empty if the family's name says it all


def surface_logits(rows: pd.DataFrame, folds: np.ndarray) -> tuple[pd.DataFrame, str]:
    """A column of predictions for each model of the text, and in words, what predicts the labels best.

    `folds` is −1 for the test rows. Predictions for the others are out of fold; with one fold, they are 0.
    """
    develop, y = folds >= 0, rows["label"].to_numpy(dtype=np.int64)
    weights = np.zeros(len(rows))
    weights[develop] = class_weights(rows[develop])
    families, columns, areas, lowest = _families(rows), dict[str, Floats](), [], 1.0
    for family in families:
        columns |= (found := _predictions(family, y, weights, folds))
        # A leak is found on the test rows, so it is named by them too.
        own = [roc_auc_score(y[~develop], logits[~develop]) for logits in found.values()]
        areas.append(max(own))
        lowest = min(lowest, *own)
    # A model of the text that is reliably wrong gives the labels away too, once its sign is turned.
    if 1 - lowest > max(areas) + INVERSION:
        leak = "statements that share words across groups, with opposite labels"
        return pd.DataFrame(columns, rows.index), leak
    good = [family for family, area in zip(families, areas, strict=True) if area >= max(areas) - AS_GOOD]
    # A telling word also makes its statements longer, so length alone could be the wrong thing to name.
    named = good[:2] if [family.name for family in good[:2]] == ["length", "words"] else good[:1]
    return pd.DataFrame(columns, rows.index), " or ".join(_describe(f, develop, y, weights) for f in named)


def out_of_fold_surface_logits(rows: pd.DataFrame, folds: np.ndarray) -> Floats:
    """[row, model of the text] for rows that are all in a fold."""
    y, weights = rows["label"].to_numpy(dtype=np.int64), class_weights(rows)
    return np.column_stack(
        [own for f in _families(rows) for own in _predictions(f, y, weights, folds).values()]
    )


def _predictions(family: Family, y: np.ndarray, weights: Floats, folds: np.ndarray) -> dict[str, Floats]:
    """Among thousands of features one telling word is drowned, so a second model keeps only the strongest."""
    limits = {family.name: None} | ({f"{family.name}_strongest": STRONGEST} if family.features else {})
    columns: dict[str, Floats] = {column: np.zeros(len(y)) for column in limits}
    for fold in np.unique(folds) if folds.max() > 0 else [-1]:
        train = (folds >= 0) & (folds != fold)
        x, unseen = family.x[train], family.x[folds == fold]
        for column, limit in limits.items():
            columns[column][folds == fold] = _fit(x, y[train], weights[train], limit)(unseen)
    return columns


def tfidf_logits(
    train: Iterable[str],
    labels: pd.Series,
    test: Iterable[str],
    weights: Floats | None = None,
    *,
    by_characters: bool = False,
) -> Floats:
    """[test text] from a logistic regression on words and word pairs, or on pieces of words, which any script has."""
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=WORD)
    if by_characters:
        words = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5))
    model = LogisticRegression(max_iter=1000).fit(words.fit_transform(train), labels, weights)
    return model.decision_function(words.transform(test))


def _families(rows: pd.DataFrame) -> list[Family]:
    """Simplest first."""
    text = pd.Series(full_texts(rows), dtype=str)  # a label may leak through the context too
    lengths = np.log1p(np.column_stack([text.str.len(), text.str.split().str.len()]).astype(float))
    lengths = (lengths - lengths.mean(0)) / np.maximum(lengths.std(0), 1e-6)
    words = CountVectorizer(ngram_range=(1, 2), token_pattern=WORD).build_analyzer()
    characters = CountVectorizer(analyzer="char", ngram_range=(1, 4), lowercase=False).build_analyzer()
    in_domains = zip(text, rows["domain"], strict=True)
    return [
        Family("domain", sparse.csr_array(pd.get_dummies(rows["domain"]).to_numpy(dtype=float)), []),
        Family("length", sparse.csr_array(np.hstack([lengths, lengths**2])), []),
        _counted("words", (map(repr, words(statement)) for statement in text)),
        _counted("characters", (map(repr, characters(statement)) for statement in text)),
        # A word may mark true statements in one domain and false ones in another.
        _counted("words_by_domain", ([f"{word!r} in {d}" for word in words(s)] for s, d in in_domains)),
    ]


def _counted(name: str, features: Iterable[Iterable[str]]) -> Family:
    counter = CountVectorizer(analyzer=list, binary=True, dtype=np.float64)
    x = sparse.csr_array(counter.fit_transform(features))
    return Family(name, x, counter.get_feature_names_out().tolist())


def _association(x: sparse.csr_array, y: np.ndarray, weights: Floats) -> Floats:
    """[feature] the absolute correlation of each 0/1 feature with the label, up to a common factor."""
    share = weights @ x / weights.sum()
    centred = weights * (y - np.average(y, weights=weights))
    return np.abs(centred @ x) / np.sqrt(share * (1 - share) + 1e-9)


def _fit(x: sparse.csr_array, y: np.ndarray, weights: Floats, limit: int | None) -> Callable[[Any], Floats]:
    kept = np.argsort(-_association(x, y, weights), kind="stable")[:limit] if limit else slice(None)

    def design(rows: sparse.csr_array) -> sparse.csr_array:
        """With a column of ones, so that the intercept is penalised too."""
        return sparse.hstack([rows[:, kept], np.ones((rows.shape[0], 1))], format="csr")

    model = LogisticRegression(solver="newton-cg", fit_intercept=False).fit(design(x), y, weights)
    return lambda unseen: model.decision_function(design(unseen))


def _describe(family: Family, develop: np.ndarray, y: np.ndarray, weights: Floats) -> str:
    if not family.features:
        return f"the statements' {family.name}"
    strength = _association(family.x[develop], y[develop], weights[develop]).round(6)
    strong = np.flatnonzero(strength >= 0.9 * strength.max())
    # "really" says more than "is really" and "really in" do, so the shortest come first.
    named: list[str] = []
    for feature in sorted((family.features[index] for index in strong), key=lambda text: (len(text), text)):
        if len(named) < NAMED and not any(_text_of(other) in _text_of(feature) for other in named):
            named.append(feature)
    what = "wording" if any(re.search(r"\w", feature) for feature in named) else "punctuation"
    return f"the {what} ({listed(named)})"


def _text_of(feature: str) -> str:
    """A feature's name is its text in quotes, and then perhaps a domain."""
    return feature[1:].partition(feature[0])[0]
