"""Statements from the built-in facts, with made-up activations in which we know what there is to find."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from beliefscope.corpus.questions.sets import COLUMNS as QUESTION_COLUMNS
from beliefscope.corpus.statements.build import build_corpus
from beliefscope.corpus.statements.facts import read_facts
from beliefscope.experiments.statements import Statements
from beliefscope.params.file import validate
from beliefscope.pipeline.sampling import needs_of, samples_of
from beliefscope.sites import Site

ROOT = Path(__file__).parent.parent
LAYERS, HEADS, D_HEAD, D_MODEL = 3, 4, 6, 10
HEAD, LAYER = Site(1, 2), Site(2)


def params(**sections):
    return validate({"models": ["m"], "datasets": ["facts"], **sections}, "test")


@cache
def _corpus():
    settings = params()
    return build_corpus(settings.datasets, settings.augment, settings.splits, root=ROOT)


def statements():
    return _corpus().statements


def samples(**sections):
    settings, questions = params(**sections), pd.DataFrame(columns=QUESTION_COLUMNS)
    return samples_of(
        needs_of(Statements.of(statements(), _corpus().own_rows, questions=questions), settings), settings
    )


@cache
def _samples():
    return samples()


def sample(name):
    return _samples()[name].copy()


class Store:
    """Noise everywhere, plus `signal` [row, dim] at LAYER and HEAD."""

    def __init__(self, rows, signal=None, seed=0):
        rng = np.random.default_rng(seed)
        self.index = pd.Index(rows["id"])
        self.values = {
            "residual": rng.normal(size=(len(rows), LAYERS, 1, D_MODEL)).astype(np.float32),
            "heads": rng.normal(size=(len(rows), LAYERS, HEADS, D_HEAD)).astype(np.float32),
        }
        if signal is not None:
            signal = np.asarray(signal, dtype=float).reshape(len(rows), -1)
            for site in (LAYER, HEAD):
                self.values[site.kind][:, site.layer, site.head or 0, : signal.shape[1]] += signal

    def layers(self, kind="residual"):
        return list(range(LAYERS))

    def read_layer(self, kind, layer, ids):
        return self.values[kind][self.index.get_indexer(ids), layer]

    def read(self, site, ids):
        return self.read_layer(site.kind, site.layer, ids)[:, site.head or 0]


def truth(rows, size=2.0, column="label"):
    return size * (2 * rows[column].to_numpy(dtype=float) - 1)


def planted_sites():
    """A sweep's table in which the planted sites are the best."""
    return pd.DataFrame(
        {
            "kind": ["residual", "heads"],
            "layer": [LAYER.layer, HEAD.layer],
            "head": [None, HEAD.head],
            "rank": 0,
        }
    )


def scores(tables):
    return tables["scores"].set_index(["kind", "score"])


def sheet(rows=200):
    """A user's table of statements about cities."""
    cities = read_facts(ROOT / "data/facts", ["cities"])
    return cities[["statement", "label"]].head(rows)
