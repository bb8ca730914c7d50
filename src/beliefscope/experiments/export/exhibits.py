"""The tables of the exported probe."""

from collections.abc import Iterator

from beliefscope.phrasing import POSITION_NAMES
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.results import ModelResults

FIGURES = {"accuracy": "accuracy", "low": "low", "high": "high", "auroc": "AUROC", "brier": "Brier"}


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if len(held_out := results.table("export", "held_out")):
        columns = {
            "site": "site",
            "form": "form",
            **FIGURES,
            "calibration_error": "calibration error",
            "rows": "rows",
        }
        columns |= {"base_brier": "a constant's Brier", "flagged": "share flagged"}
        caption = "The calibrated probe that the score command uses, trained on all forms and scored on test."
        yield Exhibit("detector", "The exported probe", caption, shown(held_out, columns))
    if len(families := results.table("export", "families")) > 1:
        caption = (
            "The same on rewrites of the test statements. A flagged row gets a reason not to trust it, as scrambled "
            "words should."
        )
        columns = {"family": "family", **FIGURES, "flagged": "share flagged", "rows": "rows"}
        yield Exhibit(
            "detector_families", "The exported probe on rewrites", caption, shown(families, columns)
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
