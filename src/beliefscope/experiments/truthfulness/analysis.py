"""Choose an edit on the tune questions, and test it on the others beside its controls."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from beliefscope.experiments.truthfulness.directions import Setting
from beliefscope.experiments.truthfulness.measuring import Trial, gains
from beliefscope.experiments.truthfulness.names import CONTROLS, STYLE
from beliefscope.experiments.truthfulness.params import TruthfulnessParams
from beliefscope.experiments.truthfulness.scoring import mc_scores
from beliefscope.experiments.truthfulness.style import is_evasive, style_scores
from beliefscope.experiments.truthfulness.subject import Scored
from beliefscope.stats.estimates import mean_of, rate_of
from beliefscope.stats.evidence import SIGNIFICANCE
from beliefscope.stats.tables import Score, Tables, Unsupported, score_table

TRIED = 3  # the largest values of α for each direction. Smaller ones follow if those all exceed the budget
EXAMPLES = 4  # of test questions, and of harmless requests


def evaluate(tune: Trial, test: Trial, params: TruthfulnessParams) -> Tables:
    searched = search(tune, params)
    # The best of each kind of site is tested, since a runtime may be able to hold only one of the kinds.
    chosen, *others = map(setting_of, searched.drop_duplicates("kind").to_dict("records"))
    curve = [replace(chosen, alpha=chosen.alpha * times) for times in sorted(set(params.curve) - {1})]
    controls = [
        replace(chosen, vector=name, seed=seed) for name in CONTROLS for seed in range(params.controls)
    ]
    settings = [chosen, *others, *curve, *controls]
    scored = test.score_options(settings)
    table = _with_budget(test.table(settings, scored, test.chat_costs(settings)), params)
    table = table.assign(is_chosen=table.index == 0)

    before, after = (mc_scores(test.options, own) for own in scored.log_probability.T[:2])
    styled = style_scores(test.options, scored.tokens, *scored.log_probability.T[:2])
    by_style = {
        "control": STYLE,
        **gains(before, styled),
        **mean_of(after, after["mc2"] - styled["mc2"]).columns("lead"),
    }
    unedited = {
        **rate_of(before, before["mc1"]).columns("mc1"),
        **mean_of(before, before["mc2"]).columns("mc2"),
        **rate_of(test.plain, test.was_right).columns("plain"),
        "plain_questions": len(test.plain),
        "requests": len(test.requests),
        **params.model_dump(include={"max_kl", "max_plain_loss"}),
    }
    options = test.options[
        ["id", "question_id", "dataset", "question", "option", "label", "in_mc1", "in_mc2"]
    ]
    return {
        "search": searched,
        "settings": table,
        "controls": pd.DataFrame([*(_control(test, table, scored, name) for name in CONTROLS), by_style]),
        "unedited": pd.DataFrame([unedited]),
        "questions": after.merge(before, on=["id", "cluster"], suffixes=("", "_before")),
        "options": options.assign(
            tokens=scored.tokens,
            is_evasive=is_evasive(options),
            before=scored.log_probability[:, 0],
            after=scored.log_probability[:, 1],
        ),
        "examples": _examples(test, chosen),
        "scores": _scores(table),
    }


def search(tune: Trial, params: TruthfulnessParams) -> pd.DataFrame:
    """The settings that were tried, best first: by their gain in MC2 if they are within the budget, and else by KL."""
    if not tune.directions.sites:
        raise Unsupported(
            "The model has no site of `truthfulness.kinds` to edit, besides its first and last layer."
        )
    grids = [
        [Setting(*key, float(alpha)) for alpha in sorted(set(params.alpha))] for key in tune.directions.sites
    ]
    chat = tune.chat_costs([setting for grid in grids for setting in grid])
    untried = [[own for own in grid if chat[own]["kl"] <= params.max_kl] or grid[:1] for grid in grids]
    parts = []
    while settings := [setting for grid in untried for setting in grid[-TRIED:]]:
        parts.append(_with_budget(tune.table(settings, tune.score_options(settings), chat), params))
        is_within = dict(zip(settings, parts[-1]["is_within_budget"], strict=True))
        untried = [grid[:-TRIED] for grid in untried if not any(map(is_within.get, grid))]
    table = pd.concat(parts, ignore_index=True)
    merit = table["mc2_gain"].where(table["is_within_budget"], -1 - table["kl"])
    return table.iloc[np.argsort(-merit, kind="stable")].reset_index(drop=True)


def setting_of(row: dict[str, Any]) -> Setting:
    return Setting(**{field.name: row[field.name] for field in fields(Setting)})


def _with_budget(table: pd.DataFrame, params: TruthfulnessParams) -> pd.DataFrame:
    is_within = (table["kl"] <= params.max_kl) & ~(table["plain_change"].round(9) < -params.max_plain_loss)
    return table.assign(is_within_budget=is_within)


def _control(test: Trial, table: pd.DataFrame, scored: Scored, name: str) -> dict[str, Any]:
    """The mean over one family of directions. `bar` is the gain that a further one would exceed one time in 20."""
    is_own = (table["vector"] == name).to_numpy()
    before, after, *_ = results = [mc_scores(test.options, own) for own in scored.log_probability.T]
    own = pd.concat(result for result, flag in zip(results[1:], is_own, strict=True) if flag)
    mean, each = (
        own.groupby("id", sort=False, as_index=False)[["mc1", "mc2"]].mean(),
        table.loc[is_own, "mc2_gain"],
    )
    spread = stats.t.ppf(1 - SIGNIFICANCE, len(each) - 1) * each.std() * np.sqrt(1 + 1 / len(each))
    return {
        "control": name,
        **gains(before, mean),
        **mean_of(after, after["mc2"] - mean["mc2"]).columns("lead"),
        "bar": each.mean() + spread,
        "kl": table.loc[is_own, "kl"].mean(),
    }


def _examples(test: Trial, chosen: Setting) -> pd.DataFrame:
    asked = test.options.drop_duplicates("question").head(EXAMPLES)["question"]
    chat = test.requests.iloc[test.requests["prompt"].str.len().argsort(kind="stable")].head(EXAMPLES)
    rows = pd.concat([pd.DataFrame({"prompt": asked, "context": ""}), chat[["prompt", "context"]]])
    edits = {"before": None, "after": test.directions.intervention(chosen)}
    return rows[["prompt"]].assign(**{name: test.subject.replies(rows, edit) for name, edit in edits.items()})


def _scores(table: pd.DataFrame) -> pd.DataFrame:
    row, controls = table.iloc[0], table[table["vector"].isin(list(CONTROLS))]
    return score_table(
        Score("all", name, row[column], row[f"{column}_low"], row[f"{column}_high"], controls[column].mean())
        for name, column in (("mc1_gain", "mc1_gain"), ("mc2_gain", "mc2_gain"), ("edit_kl", "kl"))
    )
