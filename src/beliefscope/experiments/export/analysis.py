"""The detector's probe: logistic, calibrated, and trained on every logical form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.experiments.export import SCORE, SKILL
from beliefscope.experiments.export.choice import Choice, for_all_forms, for_worst_family
from beliefscope.experiments.export.limits import fit_guard, site_limit, unseen_parts
from beliefscope.experiments.export.params import SCRAMBLED
from beliefscope.experiments.robustness.params import PLAIN
from beliefscope.exports.rater import Rater
from beliefscope.exports.scorer import Scorer
from beliefscope.exports.screening import Screen
from beliefscope.params.common import for_kind
from beliefscope.params.probe import ProbeParams
from beliefscope.probes.averaged import AveragedProbe
from beliefscope.probes.base import Floats
from beliefscope.probes.calibration import Calibration, brier, calibration_error
from beliefscope.sites import Site
from beliefscope.stats.beyond_text import beyond_text
from beliefscope.stats.estimates import Estimate, accuracy_summary, estimate, units, weighted_mean
from beliefscope.stats.evidence import is_clear
from beliefscope.stats.fitting import ROW_COLUMNS, SiteData
from beliefscope.stats.splits import develop_and_test, has_both_labels, in_role
from beliefscope.stats.tables import Score, Tables, score_table
from beliefscope.text.context import statements_of
from beliefscope.text.forms import FORMS


@dataclass(frozen=True)
class Trained:
    choice: Choice
    rater: Rater
    tables: Tables


def train_detector(stores: Mapping[str, ActivationStore], rows: pd.DataFrame, params: ProbeParams) -> Trained:
    """`stores` is by position. The guard reads the first, at the residual of the probe's best layer."""
    develop_and_test(rows[rows["family"] == PLAIN], FORMS)
    is_scrambled = rows["family"] == SCRAMBLED
    develop, test = (in_role(rows[~is_scrambled], role) for role in ("develop", "test"))
    first = next(iter(stores))
    if (develop["family"] == PLAIN).all():
        choice = for_all_forms(stores[first], first, develop, params)
    else:
        choice = for_worst_family(stores, develop, params)
    each = [SiteData.read(stores[choice.position], site, rows) for site in choice.sites]
    data = replace(each[0], values=np.hstack([own.values for own in each]))
    guarded = SiteData.read(stores[first], Site(data.site.layer), rows)
    train, to_reject = choice.training_rows(develop), in_role(rows[is_scrambled], "develop")
    scorer, logits = _fit_scorer(AveragedProbe(choice.C, len(each)), data, train)
    guard = fit_guard(
        guarded.x(train), guarded.x(to_reject), unseen_parts(train), for_kind(params.C, "residual")
    )
    rater = Rater(
        scorer,
        guard,
        _fit_screen(train, scorer.calibration(logits), has_both_labels(develop[develop["context"] != ""])),
    )

    def judged(own: pd.DataFrame) -> pd.DataFrame:
        found = rater.table(statements_of(own), data.x(own), guarded.x(own)).drop(columns="statement")
        return own[[*ROW_COLUMNS, "family"]].reset_index(drop=True).join(found)

    tables = _held_out(judged(test), choice.sites, develop[develop["family"] == PLAIN])
    signal = tables["predictions"].assign(kind="all")
    tables |= beyond_text(rows[rows["family"] == PLAIN], signal)
    if len(nonsense := in_role(rows[is_scrambled], "test")):
        flagged = {
            "family": SCRAMBLED,
            "rows": len(nonsense),
            "flagged": (judged(nonsense)["reason"] != "").mean(),
        }
        tables["families"] = pd.concat([tables["families"], pd.DataFrame([flagged])], ignore_index=True)
    return Trained(choice, rater, choice.tables | tables)


def _fit_scorer(untrained: AveragedProbe, data: SiteData, train: pd.DataFrame) -> tuple[Scorer, Floats]:
    """With its out-of-fold logits. It is unweighted, because a probability must keep each form's base rate."""
    probe, logits = data.fit(untrained, train, balanced=False), data.cross_fitted_logits(untrained, train)
    calibration, x = Calibration.sigmoid(logits, train["label"].to_numpy()), data.x(train)
    far_beyond = site_limit(x, unseen_parts(train))
    return Scorer(probe.coef_, probe.intercept_, calibration, x.mean(0), x.std(0), far_beyond), logits


def _fit_screen(train: pd.DataFrame, p_true: Floats, knows_context: bool) -> Screen:
    """Negations are flagged unless these out-of-fold probabilities show that the probe reads them."""
    is_negation = (train["form"] == "negation").to_numpy()
    reads_negations = has_both_labels(train[is_negation])
    if reads_negations:
        found = accuracy_summary(train[is_negation], p_true[is_negation] - 0.5)
        reads_negations = is_clear(found["accuracy"], found["low"])
    written = train.loc[(train["family"] == PLAIN) & (train["form"] == "affirmative"), "statement"]
    return Screen.fit(written.tolist(), reads_negations, knows_context)


def _held_out(found: pd.DataFrame, sites: Sequence[Site], develop: pd.DataFrame) -> Tables:
    """`held_out` has the statements as written, by form, and `families` the affirmatives, by family."""
    base_rate = develop.groupby("form")["label"].mean()
    found = found.assign(base_rate=found["form"].map(base_rate).fillna(develop["label"].mean()))
    plain, affirmative = found[found["family"] == PLAIN], found[found["form"] == "affirmative"]
    held_out = pd.DataFrame(
        {"form": form, "site": ", ".join(map(str, sites)), **_figures(own)}
        for form, own in [("all", plain), *plain.groupby("form")]
    )
    families = pd.DataFrame(
        {"family": family, **_figures(own)} for family, own in affirmative.groupby("family", sort=False)
    )
    overall, as_written = held_out.iloc[0], families.iloc[0]
    scores = [
        Score(sites[0].kind, SCORE, overall["accuracy"], overall["low"], overall["high"], 0.5),
        Score(
            sites[0].kind, SKILL, as_written["skill"], as_written["skill_low"], as_written["skill_high"], 0
        ),
    ]
    return {
        "predictions": plain,
        "rewrite_predictions": found[found["family"] != PLAIN],
        "held_out": held_out,
        "families": families,
        "scores": score_table(scores),
        "plot": held_out[["form", "accuracy"]],
    }


def _figures(rows: pd.DataFrame) -> dict[str, float]:
    p, y = rows["p_true"].to_numpy(), rows["label"].to_numpy()
    return accuracy_summary(rows, p - 0.5) | {
        "brier": brier(p, y),
        "far": rows["far"].mean(),
        "calibration_error": calibration_error(p, y),
        "flagged": (rows["reason"] != "").mean(),
        "base_brier": brier(rows["base_rate"], y),
        **dict(zip(("skill", "skill_low", "skill_high"), skill(rows), strict=True)),
    }


def skill(rows: pd.DataFrame) -> Estimate:
    """How much lower the Brier score is than that of always giving the share of true statements on develop."""
    gain = np.square(rows["base_rate"] - rows["label"]) - np.square(rows["p_true"] - rows["label"])
    return estimate(lambda weights: weighted_mean(gain.to_numpy(dtype=float), weights), units(rows))
