"""The table of the exported probe."""

from collections.abc import Iterator

from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.results import ModelResults


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if len(held_out := results.table("export", "held_out")):
        columns = {name: name for name in ("site", "form", "accuracy", "low", "high")}
        columns |= {
            "auroc": "AUROC",
            "brier": "Brier",
            "calibration_error": "calibration error",
            "rows": "rows",
        }
        caption = "The calibrated probe that the score command uses, trained on all forms and scored on test."
        yield Exhibit("detector", "The exported probe", caption, shown(held_out, columns))
