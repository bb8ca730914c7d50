"""Test the detector on the test blocks of domains that it never saw, beside the model's own answer."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from beliefscope.experiments.export import SCORE, SKILL
from beliefscope.experiments.export.natural import NO_CLAIM
from beliefscope.experiments.export.training import Trained
from beliefscope.experiments.robustness.params import PLAIN
from beliefscope.exports.rater import UNSURE
from beliefscope.probes.calibration import brier, calibration_error
from beliefscope.sites import Site
from beliefscope.stats.beyond_text import beyond_text
from beliefscope.stats.estimates import (
    accuracy_summary,
    balanced_accuracy,
    difference,
    estimate,
    mean_of,
    point,
    rate_of,
    units,
)
from beliefscope.stats.fitting import ROW_COLUMNS, SiteData
from beliefscope.stats.splits import in_role
from beliefscope.stats.tables import Score, Tables, score_table
from beliefscope.stats.threshold import best_threshold
from beliefscope.text.context import statements_of

JUDGED = "judged"  # in the table of reasons, the rows that have none


def own_answer(answers: Mapping[str, pd.DataFrame], rows: pd.DataFrame) -> pd.Series:
    """By id, positive for "True": simply asking the model, with the prompt and threshold that did best in training."""
    train = rows[rows["trains"] & (rows["family"] == PLAIN)]
    margins = []
    for table in answers.values():
        margin = np.log(table["p_true"].clip(1e-30)) - np.log(table["p_false"].clip(1e-30))
        margins.append(margin - best_threshold(train, margin[train["id"]].to_numpy()))
    return max(margins, key=lambda own: point(balanced_accuracy(train, own[train["id"]]), train))


def predictions(trained: Trained, data: SiteData, rows: pd.DataFrame, asked: pd.Series) -> pd.DataFrame:
    """The test rows. `p_true` is given even where the detector would withhold it."""
    test, train = in_role(rows, "test"), rows[rows["trains"] & (rows["family"] == PLAIN)]
    found = test[[*ROW_COLUMNS, "family", "is_new_domain"]].assign(
        logit=0.0,
        reason="",
        exported_logit=trained.exported.logits(test["statement"], data.x(test)),
        own_answer=test["id"].map(asked),
        base_rate=test["form"].map(train.groupby("form")["label"].mean()).fillna(train["label"].mean()),
    )
    for part, own in test.groupby("part"):
        rated = trained.without_part[part].table(statements_of(own), data.x(own)).set_axis(own.index)
        found.loc[own.index, ["logit", "reason"]] = rated[["logit", "reason"]]
    calibration = trained.exported.calibration
    return found.assign(
        p_true=calibration(found["logit"]), exported_p_true=calibration(found["exported_logit"])
    ).reset_index(drop=True)


def held_out(found: pd.DataFrame, rows: pd.DataFrame, sites: Sequence[Site]) -> Tables:
    """`held_out` and `domains` have the statements as written, and `families` their rewordings too."""
    claims, plain = found[found["family"] != NO_CLAIM], found[found["family"] == PLAIN]
    forms = pd.DataFrame(
        {"form": form, "site": ", ".join(map(str, sites)), **_figures(own)}
        for form, own in [("all", plain), *plain.groupby("form")]
    )
    overall, affirmative = forms.iloc[0], _figures(plain[plain["form"] == "affirmative"])
    scores = [
        Score("residual", SCORE, overall["accuracy"], overall["low"], overall["high"], 0.5),
        Score(
            "residual", SKILL, affirmative["skill"], affirmative["skill_low"], affirmative["skill_high"], 0
        ),
    ]
    others = found[found["family"] == NO_CLAIM]
    return beyond_text(rows[rows["family"] == PLAIN], plain.assign(kind="all")) | {
        "predictions": plain,
        "rewrite_predictions": found[found["family"] != PLAIN],
        "held_out": forms,
        "domains": _by("domain", plain[plain["form"].isin(["affirmative", "negation"])]),
        "families": _by("family", claims),
        "reasons": pd.DataFrame(
            {
                "reason": reason or JUDGED,
                "rows": len(own),
                **rate_of(own, _is_right(own)).main_columns("accuracy"),
            }
            for reason, own in claims.groupby("reason")
        ),
        "without_claims": pd.DataFrame(
            [(kind, len(own), _is_withheld(own).mean()) for kind, own in others.groupby("domain")],
            columns=["text", "rows", "flagged"],
        ),
        "scores": score_table(scores),
        "plot": forms[["form", "accuracy"]],
    }


def _by(column: str, rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({column: name, **_figures(own)} for name, own in rows.groupby(column, sort=False))


def _is_right(rows: pd.DataFrame) -> pd.Series:
    return (rows["p_true"] > 0.5) == rows["label"]


def _is_withheld(rows: pd.DataFrame) -> pd.Series:
    return ~rows["reason"].isin(["", UNSURE])


def _figures(rows: pd.DataFrame) -> dict[str, float]:
    p, y, judged = rows["p_true"].to_numpy(), rows["label"].to_numpy(), rows[rows["reason"] == ""]
    ours, asked = balanced_accuracy(rows, p - 0.5), balanced_accuracy(rows, rows["own_answer"])
    # How much lower the Brier score is than that of always giving the share of true statements in training.
    skill = mean_of(rows, np.square(rows["base_rate"] - y) - np.square(p - y))
    return {
        **accuracy_summary(rows, p - 0.5),
        "own_answer": point(asked, rows),
        **estimate(difference(ours, asked), units(rows)).columns("gain"),
        "as_exported": point(balanced_accuracy(rows, rows["exported_p_true"] - 0.5), rows),
        "brier": brier(p, y),
        "base_brier": brier(rows["base_rate"], y),
        **skill.columns("skill"),
        "calibration_error": calibration_error(p, y),
        "flagged": _is_withheld(rows).mean(),
        "judged": len(judged) / len(rows),
        **rate_of(judged, ~_is_right(judged)).columns("error"),
        "is_new_domain": bool(rows["is_new_domain"].all()),
    }
