"""Probe the model's answers at two moments, train the checker, and test both."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.corpus.questions.outcomes import OUTCOMES
from beliefscope.experiments.answers import AUROC, GAIN
from beliefscope.experiments.answers.abstention import (
    accuracy_by_coverage,
    choose_threshold,
    subjects_may_be_split,
)
from beliefscope.experiments.answers.params import AnswersParams
from beliefscope.experiments.answers.probing import AnswerProbe, best_probes, fit_question_guard, sweep
from beliefscope.experiments.answers.rows import BY_RULES, SEEN, TRANSFER, held_out, labelled, shortage
from beliefscope.experiments.answers.signals import (
    HELD_OUT,
    LIKELIHOODS,
    added_value,
    compared,
    evaluation_sets,
)
from beliefscope.experiments.answers.unmarked import auroc_range, is_unmarked
from beliefscope.exports.checker_weights import Checker, QuestionGuard
from beliefscope.probes.calibration import brier, calibration_error, reliability
from beliefscope.stats.estimates import auroc_of, rate_of
from beliefscope.stats.splits import has_both_labels
from beliefscope.stats.surface import tfidf_logits
from beliefscope.stats.tables import Score, Tables, score_table

OPTIONAL_BASELINES = ("own_judgement", "statement_probe", "agreement")
SHOWN = [
    "id",
    "dataset",
    "domain",
    "cluster",
    "block",
    "role",
    "question",
    "right_answers",
    "answer",
    "outcome",
    "marked_by",
    "label",
]


@dataclass(frozen=True)
class Trained:
    probe: AnswerProbe
    checker: Checker
    guard: QuestionGuard
    threshold: float | None
    tables: Tables


def outcomes(rows: pd.DataFrame) -> pd.DataFrame:
    """By set, how many answers had each outcome, and were user-marked, cut off, supplied, or on a training subject."""
    counts = pd.crosstab(rows["dataset"], rows["outcome"]).reindex(columns=list(OUTCOMES), fill_value=0)
    rows = rows.assign(is_seen=rows["role"] == SEEN, is_own=rows["marked_by"] != BY_RULES)
    others = rows.groupby("dataset").agg(
        own_marks=("is_own", "sum"),
        cut=("is_cut", "sum"),
        supplied=("is_supplied", "sum"),
        seen=("is_seen", "sum"),
        rows=("id", "size"),
    )
    return counts.join(others).reset_index()


def probe_answers(
    stores: Mapping[str, ActivationStore], everything: pd.DataFrame, params: AnswersParams, folds: int
) -> Trained:
    """`stores` is by moment: "before" the answer, and "after" it, at its last token."""
    rows = labelled(everything)
    develop, sweeps, probes = rows[rows["role"] == "develop"], [], {}
    for moment, store in stores.items():
        sweeps.append(sweep(store, develop, params.C, folds).assign(moment=moment))
        for kind, probe in best_probes(store, sweeps[-1], develop, params.C, folds).items():
            probes[f"{moment}_{kind}"], rows[f"{moment}_{kind}"] = probe, probe.logits(store, rows)
    checker = probes["after_residual"].checker(stores["after"], develop)
    rows = rows.assign(
        p_correct=checker.p_correct(rows["after_residual"], rows["log_probability"], rows["tokens"]),
        mean_log_probability=rows["log_probability"] / rows["tokens"],
        tfidf=tfidf_logits(develop["question"], develop["label"], rows["question"]),
    )
    rows["checker"] = rows["p_correct"]
    optional = [name for name in OPTIONAL_BASELINES if name in rows]
    signals = ["checker", *probes, *LIKELIHOODS, "tfidf", *optional]
    before = partial(stores["before"].read, probes["after_residual"].sites[0])
    guard = fit_question_guard(before(develop["id"]), develop, folds)
    rows["far"] = guard.is_far(before(rows["id"]))
    develop, tune = (rows[rows["role"] == role] for role in ("develop", "tune"))
    is_split, threshold = subjects_may_be_split(pd.concat([develop, tune]), folds), None
    if not is_split:
        threshold = choose_threshold(develop, tune[~tune["far"]], params.max_error, params.confidence)

    predictions = everything[[*SHOWN, "form", "tokens"]].join(rows[[*signals[1:], "p_correct", "far"]])
    predictions["far"] = predictions["far"].eq(True)
    is_sure = predictions["p_correct"] >= (np.inf if threshold is None else threshold)
    predictions["abstain"] = ~is_sure | predictions["far"]
    held, kinds = held_out(rows), list(sweeps[0]["kind"].unique())
    sites = {name: ", ".join(map(str, probe.sites)) for name, probe in probes.items()}
    found, gains = compared(rows, signals), added_value(rows, kinds, folds)
    coverage = pd.concat(accuracy_by_coverage(held, signal) for signal in ("checker", "log_probability"))
    stated, observed, count = reliability(held["p_correct"], held["label"])
    tables = {
        "sites": pd.concat(sweeps),
        "signals": found.assign(sites=found["signal"].map(sites)),
        "added_value": gains,
        "checker": _checker_figures(predictions[~is_unmarked(predictions)], rows, threshold, params).assign(
            split_subjects=is_split
        ),
        "unmarked_effect": _unmarked_effect(
            stores["after"], held_out(everything), probes["after_residual"], checker
        ),
        "coverage": coverage,
        "reliability": pd.DataFrame({"stated": stated, "observed": observed, "rows": count}),
        "predictions": predictions.drop(columns="form"),
        "transfer": _transfer(stores["after"], rows, probes["after_residual"], params, folds),
        "scores": _scores(found, gains, kinds),
        "plot": coverage.loc[coverage["signal"] == "checker", ["coverage", "accuracy"]],
    }
    return Trained(probes["after_residual"], checker, guard, threshold, tables)


def _unmarked_effect(
    store: ActivationStore, held: pd.DataFrame, probe: AnswerProbe, checker: Checker
) -> pd.DataFrame:
    """The checker's held-out AUROC if every unmarked answer went against it, and if every one went its way."""
    rows = held[held["label"].notna() | (is_unmarked(held) & (held["tokens"] > 0))]
    p_correct = checker.p_correct(probe.logits(store, rows), rows["log_probability"], rows["tokens"])
    lowest, highest = auroc_range(rows["label"], pd.Series(p_correct))
    return pd.DataFrame([{"unmarked": rows["label"].isna().sum(), "lowest": lowest, "highest": highest}])


def _checker_figures(
    predictions: pd.DataFrame, rows: pd.DataFrame, threshold: float | None, params: AnswersParams
) -> pd.DataFrame:
    """`coverage` is the share of questions that it answers, and `error` the share of those answers that are wrong.

    Those two leave out the tune blocks, which chose the threshold.
    """
    records = []
    for name, own in evaluation_sets(predictions):
        unseen, scored = own[own["role"].isin(("test", TRANSFER))], rows[rows["id"].isin(own["id"])]
        given, p, y = unseen[~unseen["abstain"]], scored["p_correct"], scored["label"]
        if len(scored):
            records.append(
                {"tested_on": name, "accuracy": y.mean(), "brier": brier(p, y)}
                | {
                    "calibration_error": calibration_error(p, y),
                    "questions": len(unseen),
                    "far": unseen["far"].mean(),
                }
                | rate_of(unseen, ~unseen["abstain"]).columns("coverage")
                | rate_of(given, given["label"] == 0).columns("error")
            )
    promise = {"max_error": params.max_error, "confidence": params.confidence}
    return pd.DataFrame(records).assign(threshold=np.nan if threshold is None else threshold, **promise)


def _transfer(
    store: ActivationStore, rows: pd.DataFrame, pooled: AnswerProbe, params: AnswersParams, folds: int
) -> pd.DataFrame:
    """With several training sets, a checker of each alone, at the pooled one's layers, on every set."""
    records, training = [], rows[rows["for_training"]].groupby("dataset")
    for name, own in training if len(training) > 1 else ():
        if shortage(own):
            continue
        develop = own[own["role"] == "develop"]
        probe = AnswerProbe.fit(store, pooled.sites, develop, params.C, folds)
        checker = probe.checker(store, develop)
        for other, test in evaluation_sets(rows):
            if other != HELD_OUT and has_both_labels(test):
                p = checker.p_correct(probe.logits(store, test), test["log_probability"], test["tokens"])
                area = auroc_of(test, p).columns("auroc")
                records.append({"trained_on": name, "tested_on": other, **area, "rows": len(test)})
    return pd.DataFrame(
        records, columns=["trained_on", "tested_on", "auroc", "auroc_low", "auroc_high", "rows"]
    )


def _scores(signals: pd.DataFrame, gains: pd.DataFrame, kinds: list[str]) -> pd.DataFrame:
    areas = signals[signals["tested_on"] == HELD_OUT].set_index("signal")
    added = gains[gains["beyond"] == "log_probability"].set_index("kind")

    def score(kind: str, name: str, row: pd.Series, column: str, control: float) -> Score:
        return Score(kind, name, row[column], row[f"{column}_low"], row[f"{column}_high"], control)

    scores = [score(kind, AUROC, areas.loc[f"after_{kind}"], "auroc", 0.5) for kind in kinds]
    scores += [score(kind, GAIN, added.loc[kind], "gain", 0) for kind in kinds]
    for name in ("checker", "log_probability"):
        scores.append(score("all", f"{name}_auroc", areas.loc[name], "auroc", 0.5))
    return score_table(scores)
