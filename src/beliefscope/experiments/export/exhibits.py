"""The detector's figure and tables."""

from collections.abc import Iterator
from functools import partial

from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.intervals import interval_figure
from beliefscope.stats.paired import Measure, brier_score

ACCURACY = {"accuracy": "accuracy", "low": "low", "high": "high"}
FIGURES = ACCURACY | {"auroc": "AUROC", "own_answer": "asking the model"}
DECISIONS = {"flagged": "no probability", "judged": "judged", "error": "wrong among judged", "rows": "rows"}
# By result table: the exhibit's name, its title, its caption and its columns.
TABLES = {
    "held_out": (
        "detector",
        "The detector, by logical form",
        "On the test blocks. Where there are enough domains, each is scored by probes that were fitted without it. A "
        "statement is judged if the detector gives no reason to distrust its score.",
        {"form": "form", **FIGURES, "brier": "Brier", "base_brier": "a constant's Brier", **DECISIONS},
    ),
    "domains": (
        "detector_domains",
        "The detector, by domain",
        "Affirmatives and negations. The exported probe was trained on other subjects of every domain.",
        {"domain": "domain", **FIGURES, "as_exported": "as exported", **DECISIONS},
    ),
    "families": (
        "detector_families",
        "The detector on reworded statements",
        "The same test statements, reworded or put in a context.",
        {"family": "family", **FIGURES, **DECISIONS},
    ),
    "reasons": (
        "detector_reasons",
        "What its reasons are worth",
        "How often the sign of its score is right, by the reason that it gives to distrust the score.",
        {"reason": "reason", **ACCURACY, "rows": "rows"},
    ),
    "without_claims": (
        "detector_without_claims",
        "Text that is neither true nor false",
        "The share of such test texts to which it gives no probability.",
        {"text": "text", "flagged": "no probability", "rows": "rows"},
    ),
    "choices": (
        "detector_choice",
        "How it was chosen",
        "Cross-validated outside the test blocks. The shortfall is how far a prompt's Brier score lies above the best "
        "prompt's, on the three domains or forms where that is most. The first prompt was exported.",
        {key: key.replace("_", " ") for key in ("prompt", "layers", "worst_on", "shortfall", "accuracy")},
    ),
}


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if len(held_out := results.table("export", "held_out")):
        caption = (
            "The probe that `beliefscope score` uses, on the test blocks, for each logical form. Lines are 95% "
            "intervals. The control is the model's own answer to the same question, cut at its best threshold."
        )
        labels = (held_out["form"] + "s").replace("alls", "all forms")
        table = held_out.assign(
            label=labels, kind="all", value=held_out["accuracy"], control=held_out.get("own_answer")
        )
        yield Exhibit(
            "detector_accuracy",
            "The detector's accuracy",
            caption,
            partial(interval_figure, table, "test accuracy"),
        )
    for source, (name, title, caption, columns) in TABLES.items():
        if len(table := results.table("export", source)):
            yield Exhibit(name, title, caption, shown(table, columns), f"export/{source}")


def measures(results: ModelResults) -> Iterator[Measure]:
    if "p_true" in (rows := results.table("export", "predictions")):
        formula = partial(brier_score, column="p_true")
        yield Measure("detector_brier", "detector's Brier score (lower is better)", "all", rows, formula)
