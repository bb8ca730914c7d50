"""Mark the model's answers, probe them, and export the checker."""

import json
from contextlib import suppress
from typing import Any

import pandas as pd

from beliefscope.experiments.answers import AUROC, GAIN
from beliefscope.experiments.answers.analysis import SHOWN, Trained, outcomes, probe_answers
from beliefscope.experiments.answers.markers import accuracy_by_marker, flags_by_marker, paired
from beliefscope.experiments.answers.own_marks import OwnMarks
from beliefscope.experiments.answers.params import AnswersParams
from beliefscope.experiments.answers.rows import agreement, labelled, marked, shortage
from beliefscope.experiments.answers.sample import AS_STATEMENTS, MARKED, answer_task
from beliefscope.experiments.answers.unmarked import for_review, is_unmarked
from beliefscope.experiments.answers.verdict import checker_doubt
from beliefscope.experiments.inputs import Inputs
from beliefscope.exports.files import site_name
from beliefscope.exports.metadata import CheckerMetadata
from beliefscope.lm.loading.identity import Identity
from beliefscope.sites import KINDS
from beliefscope.stats.fitting import fit_logistic
from beliefscope.stats.splits import rows_to_fit
from beliefscope.stats.tables import Score, Tables, Unsupported, score_table


def run(inputs: Inputs) -> Tables:
    params = inputs.params[AnswersParams]
    own = OwnMarks.of(params, inputs.workspace.plugins)
    everything = marked(answered_questions(inputs), inputs.params.splits, own)
    rows = everything[everything["marker"] == ""]
    pairs = paired(rows, everything[everything["marker"] != ""])
    tables = {
        "marking": outcomes(rows),
        "markers": accuracy_by_marker(pairs),
        "unmarked": for_review(everything),
    }
    if params.marks:
        tables["own_marks"] = own.matches(everything)
    tables["marked_answers"] = pairs[[*SHOWN, "marker", "was_right"]]
    if reason := shortage(labelled(rows)):
        if unmarked := is_unmarked(rows).sum():
            reason += (
                f" {unmarked} of the {len(rows)} answers have no mark; marks of your own would add them."
            )
        # How accurate the answers are, with and without a marker, can be told even so.
        scores = score_table(Score(kind, name, note=reason) for name in (AUROC, GAIN) for kind in KINDS)
        return tables | {"scores": scores, "predictions": rows[SHOWN]}

    task = answer_task(params.generation)
    stores = {"before": inputs.store(task, "before"), "after": inputs.store(task, "after")}
    trained = probe_answers(stores, _with_baselines(inputs, rows), params, inputs.params.probe.folds)
    if len(pairs):
        logits = trained.probe.logits(inputs.store(answer_task(params.generation, MARKED)), pairs)
        p_correct = trained.checker.p_correct(logits, pairs["log_probability"], pairs["tokens"])
        pairs = pairs.assign(probe=logits, checker=p_correct)
        tables["marker_flags"] = flags_by_marker(pairs)
        tables["marked_answers"] = tables["marked_answers"].join(
            pairs[["probe", "log_probability", "checker"]]
        )
    about = _about(inputs, trained, stores["after"].attributes, labelled(rows[rows["role"] == "develop"]))
    inputs.export(CheckerMetadata, about, trained.checker.to_arrays() | trained.guard.to_arrays())
    return tables | trained.tables


def answered_questions(inputs: Inputs) -> pd.DataFrame:
    questions = inputs.sample("questions").drop(columns=["question_id", "marker", "answer"])
    return inputs.tabulated("answers").merge(questions, on="id")


def _with_baselines(inputs: Inputs, rows: pd.DataFrame) -> pd.DataFrame:
    params, rows = inputs.params, rows.copy()
    if "own_judgement" in params[AnswersParams].baselines:
        rows["own_judgement"] = (rows["p_true"] / (rows["p_true"] + rows["p_false"])).fillna(0.5)
    if "agreement" in params[AnswersParams].baselines:
        rows["agreement"] = agreement(rows)
    if "statement_probe" in params[AnswersParams].baselines:
        with suppress(Unsupported):  # there are too few statements, and the sweep says so
            site, develop = inputs.best_sites()[0], rows_to_fit(inputs.sample("probe"), params.probe.forms)
            probe = fit_logistic(inputs.store(), site, develop, params.probe.C)
            x = inputs.store(AS_STATEMENTS).read(site, rows["id"])
            rows["statement_probe"] = probe.decision_function(x)
    return rows


def _about(inputs: Inputs, trained: Trained, stored: dict[str, Any], develop: pd.DataFrame) -> dict[str, Any]:
    params, signals = inputs.params[AnswersParams], trained.tables["signals"]
    figures = (
        trained.tables["checker"]
        .drop(columns=["threshold", "max_error", "confidence", "split_subjects"])
        .set_index("tested_on")
    )
    areas = signals.pivot(index="tested_on", columns="signal", values="auroc")[["checker", "log_probability"]]
    return {
        **Identity.from_fields(stored).fields(),
        "precision": stored["precision"],
        "prompt": params.generation.prompt,
        "chat_template": stored["chat"] and inputs.params.options(inputs.model).chat_template,
        "max_tokens": params.generation.max_tokens,
        "sites": list(map(site_name, trained.probe.sites)),
        "threshold": trained.threshold,
        "split_subjects": bool(trained.tables["checker"]["split_subjects"].any()),
        "max_error": params.max_error,
        "confidence": params.confidence,
        "trained_on": {
            "sets": sorted(develop["dataset"].unique()),
            "own_answers": int((~develop["is_supplied"]).sum()),
            "supplied_answers": int(develop["is_supplied"].sum()),
            "longest_answer": int(develop["tokens"].max()),
        },
        "doubt": checker_doubt(trained.tables),
        "held_out": json.loads(figures.join(areas.add_suffix("_auroc")).to_json(orient="index")),
    }
