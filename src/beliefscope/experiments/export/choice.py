"""Choose the detector's prompt and layers by the held-out domains and forms on which they do worst."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from beliefscope.activations.store import ActivationStore
from beliefscope.errors import InputError
from beliefscope.probes.base import Floats
from beliefscope.probes.calibration import platt
from beliefscope.probes.sweep import out_of_fold_logits
from beliefscope.sites import Site
from beliefscope.stats.tables import Tables

LAYERS = 3  # a new topic moves each layer's logit in its own way, so their mean is steadier than any one
WORST = 3  # domains or forms, whose mean is less a matter of luck than the very worst
FEWEST_ROWS = 30  # of a domain or a form, for it to count


@dataclass(frozen=True)
class Choice:
    prompt: str
    sites: Sequence[Site]  # the detector's logit is the mean of a probe at each
    tables: Tables


def choose(
    stores: Mapping[str, ActivationStore],
    train: pd.DataFrame,
    polarities: Mapping[str, NDArray[np.bool_]],
    C: float,
    fixed: Sequence[int] | None,
) -> Choice:
    """`stores` is by prompt. Each prompt is tried with logistic probes at its own best layers, unless those are fixed."""
    y, cells, layers, logits = train["label"].to_numpy(dtype=np.int64), _cells(train), {}, []
    for prompt, store in stores.items():
        tried = _candidates(store, fixed)
        each = np.zeros((len(tried), len(y)))
        for index, layer in enumerate(tried):
            x = store.read_layer("residual", layer, train["id"])
            for own in polarities.values():
                each[index, own] = out_of_fold_logits(x[own], y[own], train["part"][own], C)[0]
        order = np.argsort(_at_worst(_shortfalls(each, y, cells)), kind="stable")
        best = sorted(order[: len(tried) if fixed else LAYERS])
        layers[prompt] = [tried[index] for index in best]
        logits.append(each[best].mean(0))
    shortfalls = _shortfalls(logits, y, cells)
    choices = pd.DataFrame(
        {
            "prompt": list(stores),
            "layers": [", ".join(map(str, own)) for own in layers.values()],
            "worst_on": shortfalls.idxmax(axis=1),
            "shortfall": _at_worst(shortfalls),
            "accuracy": [((own > 0) == y).mean() for own in logits],
        }
    ).sort_values("shortfall", kind="stable", ignore_index=True)
    prompt = choices["prompt"].iloc[0]
    return Choice(prompt, list(map(Site, layers[prompt])), {"choices": choices})


def _candidates(store: ActivationStore, fixed: Sequence[int] | None) -> list[int]:
    """Unless they are fixed, the first third of the layers is passed over: no judgement has formed there."""
    stored = store.layers()
    if missing := sorted(set(fixed or ()) - set(stored)):
        raise InputError(f"export.layers has {missing[0]}; allowed: the layers that are extracted, {stored}.")
    return sorted(set(fixed)) if fixed else [layer for layer in stored if 3 * layer >= stored[-1]]


def _cells(train: pd.DataFrame) -> pd.DataFrame:
    """[row, domain or form] whether the row is of it."""
    cells = pd.get_dummies(train[["domain", "form"]], prefix_sep=": ")
    return cells.loc[:, cells.sum() >= min(FEWEST_ROWS, cells.sum().max())]


def _at_worst(shortfalls: pd.DataFrame) -> Floats:
    return np.sort(shortfalls.to_numpy(), axis=1)[:, -WORST:].mean(1)


def _shortfalls(logits: Sequence[Floats] | Floats, y: Floats, cells: pd.DataFrame) -> pd.DataFrame:
    """[candidate, cell] how much higher its Brier score is than the best candidate's.

    The worst Brier score itself would be that of a domain of which the model knows nothing, and so a matter of luck.
    """
    errors = np.square([expit(np.polyval(platt(own, y), own)) - y for own in logits])
    briers = pd.DataFrame(errors @ cells.to_numpy(dtype=float), columns=cells.columns) / cells.sum()
    return (briers - briers.min()).round(6)
