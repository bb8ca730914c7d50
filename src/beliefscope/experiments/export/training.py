"""Fit the detector. Its calibration and every limit are set on domains that the probes were fitted without."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from beliefscope.errors import InputError
from beliefscope.experiments.export.natural import NO_CLAIM
from beliefscope.experiments.export.parts import IN_NO_PART, polarity_rows
from beliefscope.experiments.robustness.params import PLAIN
from beliefscope.exports.rater import Linear, Rater
from beliefscope.exports.screening import KINDS_OF_TEXT, Screen, kinds_of
from beliefscope.probes.base import Floats, Probe
from beliefscope.probes.calibration import Calibration, platt
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.stats.estimates import mean_of
from beliefscope.stats.fitting import SiteData
from beliefscope.stats.splits import MIN_ROWS, has_both_labels
from beliefscope.text.context import statements_of

CLAIMS_PASSED = 0.98  # the share of unseen claims that the test for a claim lets through
CONFIDENCE = 0.9  # with which the error rate at the threshold is below the stated one


@dataclass(frozen=True)
class Trained:
    exported: Rater
    without_part: Mapping[int, Rater]  # the same, with probes that never saw the rows of one part


def train_detector(
    data: SiteData, sites: int, rows: pd.DataFrame, probe: Probe, C: float, max_error: float
) -> Trained:
    """`data` holds the activations of that many sites, side by side. `rows` are those for training."""
    claims, others = rows[rows["family"] != NO_CLAIM], data.x(rows[rows["family"] == NO_CLAIM])
    x, y, parts = data.x(claims), claims["label"].to_numpy(), claims["part"].to_numpy()
    left_out = [IN_NO_PART, *np.unique(parts)]  # the exported probes leave out nothing

    def held_out(fitted: Mapping[int, Linear]) -> Floats:
        return np.select([parts == part for part in fitted], [own(x) for own in fitted.values()])

    probes, logits = {}, np.zeros(len(claims))
    for polarity, own in polarity_rows(claims, probe.needs_negations).items():
        trainings = [claims[own & (parts != part)] for part in left_out]
        raw = dict(zip(left_out, _mean_probes(probe, data, sites, trainings), strict=True))
        scale = platt(held_out(raw)[own], y[own])
        probes[polarity] = {part: raw[part].scaled(*scale) for part in left_out}
        logits[own] = held_out(probes[polarity])[own]

    no_claim = {part: _no_claim_probe(x[parts != part], others, C) for part in left_out}
    limit = max(0, float(np.quantile(doubts := held_out(no_claim), CLAIMS_PASSED)))
    calibration = Calibration.sigmoid()
    screen = _screen(claims, calibration(logits))
    is_scored = (np.array(list(map(screen.reason, statements_of(claims)))) == "") & (doubts <= limit)
    sure = sure_from(calibration(logits)[is_scored], y[is_scored], max_error)
    raters = {
        part: Rater(
            {key: own[part] for key, own in probes.items()},
            calibration,
            no_claim[part].scaled(1, -limit),
            screen,
            sure,
        )
        for part in left_out
    }
    return Trained(raters[IN_NO_PART], raters)


def sure_from(p: Floats, y: Floats, max_error: float) -> float:
    """The lowest max(p, 1 − p) from which on the error rate's Clopper–Pearson bound is within `max_error`.

    It is 1 if there is none, so that the detector is unsure of everything.
    """
    sureness = np.maximum(p, 1 - p)
    order = np.argsort(-sureness, kind="stable")
    errors, counts = np.cumsum(((p > 0.5) != y)[order]), np.arange(1, len(p) + 1)
    ends_a_tie = np.diff(sureness[order], append=0) != 0
    is_within = ends_a_tie & (betaincinv(errors + 1, counts - errors, CONFIDENCE) <= max_error)
    return float(sureness[order][is_within].min(initial=1))


def _mean_probes(probe: Probe, data: SiteData, sites: int, sets: Sequence[pd.DataFrame]) -> Iterator[Linear]:
    """For each training set. The rows are unweighted, because a probability must keep each form's base rate."""
    each = [replace(data, values=values) for values in np.hsplit(data.values, sites)]
    for rows, *probes in zip(sets, *(own.fit_each(probe, sets, balanced=False) for own in each), strict=True):
        fitted = [_as_linear(found, own.x(rows)) for found, own in zip(probes, each, strict=True)]
        weight, bias = np.concatenate([own.weight for own in fitted]), sum(own.bias for own in fitted)
        yield Linear(weight / sites, bias / sites)


def _as_linear(probe: Probe, x: Floats) -> Linear:
    """Any probe's weights, read off its logits one axis at a time, and checked on its training rows."""
    x = x.astype(np.float64)
    centre, step = x.mean(0), np.where(x.std(0) > 0, x.std(0), 1)
    logits = probe.decision_function(np.vstack([centre, centre + np.diag(step)]))
    weight = (logits[1:] - logits[0]) / step
    linear, expected = Linear(weight, float(logits[0] - centre @ weight)), probe.decision_function(x)
    if not np.allclose(linear(x), expected, atol=0.01 * expected.std() + 1e-6):
        raise InputError(
            "export.probe is not linear in the activations, so it cannot be exported as weights. Choose logistic, "
            "mass_mean, ttpd, ccs, or a linear classifier such as sklearn.svm.LinearSVC."
        )
    return linear


def _no_claim_probe(claims: Floats, others: Floats, C: float) -> Linear:
    if len(others) < MIN_ROWS:
        return Linear(np.zeros(claims.shape[1]), 0.0)
    y = np.repeat([0, 1], [len(claims), len(others)])
    probe = LogisticProbe(C).fit(np.vstack([claims, others]), y, len(y) / 2 / np.bincount(y)[y])
    return Linear(probe.coef_, probe.intercept_)


def _screen(claims: pd.DataFrame, p: Floats) -> Screen:
    """A kind of text gets no probability unless these held-out ones have a clearly lower Brier score than a constant."""
    kinds, unread = list(map(kinds_of, statements_of(claims))), []
    for kind in KINDS_OF_TEXT:
        is_own = np.array([kind in own for own in kinds])
        own, y = claims[is_own], claims["label"][is_own]
        if (
            not has_both_labels(own)
            or not mean_of(own, np.square(y.mean() - y) - np.square(p[is_own] - y)).low > 0
        ):
            unread.append(kind)
    written = claims[(claims["family"] == PLAIN) & (claims["form"] == "affirmative")]
    return Screen.fit([own["statement"].tolist() for _, own in written.groupby("is_natural")], unread)
