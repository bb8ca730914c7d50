"""The table of the exported probe."""

from collections.abc import Iterator

from beliefscope.report.results import Audit, Exhibit, shown


def exhibits(audit: Audit) -> Iterator[Exhibit]:
    if len(held_out := audit.table("export", "held_out")):
        columns = {name: name for name in ("site", "form", "accuracy", "low", "high")}
        columns |= {
            "auroc": "AUROC",
            "brier": "Brier",
            "calibration_error": "calibration error",
            "rows": "rows",
        }
        caption = "The calibrated probe that the score command uses, trained on all forms and scored on test."
        yield Exhibit("detector", "The exported probe", caption, shown(held_out, columns))
