"""The figure and tables of the exported probe."""

from collections.abc import Iterator
from functools import partial

from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.intervals import interval_figure
from beliefscope.stats.paired import Measure, brier_score
from beliefscope.text.phrasing import POSITION_NAMES

FIGURES = {"accuracy": "accuracy", "low": "low", "high": "high", "auroc": "AUROC", "brier": "Brier"}


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if len(held_out := results.table("export", "held_out")):
        caption = (
            "The probe that `beliefscope score` uses, on the test blocks, for each logical form. Lines are 95% intervals. "
            "The verdict is on its probabilities, which the first table gives as Brier scores."
        )
        labels = (held_out["form"] + "s").replace("alls", "all forms")
        draw = partial(
            interval_figure,
            held_out.assign(label=labels, kind="all", value=held_out["accuracy"]),
            "test accuracy",
        )
        yield Exhibit("detector_accuracy", "The exported probe's accuracy", caption, draw)
        columns = {
            "site": "site",
            "form": "form",
            **FIGURES,
            "calibration_error": "calibration error",
            "rows": "rows",
        }
        columns |= {"base_brier": "a constant's Brier", "flagged": "share flagged"}
        caption = (
            "It is calibrated, trained on all forms, and scored on the test blocks. A flagged "
            "row gets a reason not to trust it."
        )
        yield Exhibit("detector", "The exported probe", caption, shown(held_out, columns), "export/held_out")
    if len(families := results.table("export", "families")) > 1:
        caption = "The same on rewrites of the test statements. Scrambled words should be flagged."
        columns = {"family": "family", **FIGURES, "flagged": "share flagged", "rows": "rows"}
        yield Exhibit(
            "detector_families",
            "The exported probe on rewrites",
            caption,
            shown(families, columns),
            "export/families",
        )
    if len(choices := results.table("export", "choices")):
        columns = {
            "position": "read at",
            "layers": "layers",
            "mix": "trained on",
            "worst_family": "worst family",
        }
        columns |= {"brier": "its Brier", "accuracy": "its accuracy"}
        caption = "The candidates, cross-validated on the develop blocks. The first was exported."
        table = shown(choices, columns, {"position": POSITION_NAMES})
        yield Exhibit("detector_choice", "How it was chosen", caption, table)


def measures(results: ModelResults) -> Iterator[Measure]:
    if "p_true" in (rows := results.table("export", "predictions")):
        formula = partial(brier_score, column="p_true")
        yield Measure("detector_brier", "detector's Brier score (lower is better)", "all", rows, formula)
