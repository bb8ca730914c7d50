"""The rows whose labels deserve a second look."""

from collections.abc import Iterator

from beliefscope.experiments.display import headings
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.text.phrasing import interval

SHOWN = 15


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if (rows := results.table("review", "statements")).empty:
        return
    score = results.score("all", "out_of_fold_auroc")
    caption = (
        "Your rows on which the probes disagree most with the label. P(true) is uncalibrated, and comes from probes "
        f"that never saw the row's subject. It ranks your labels with AUROC {interval(score.value, score.low, score.high)}; "
        "a disagreement may be the model's mistake. Every row is in review.csv, under reports/exports."
    )
    columns = headings({"dataset": "file"}, "row", "statement", "label", {"p_true": "P(true)"})
    table = shown(rows.nlargest(SHOWN, "disagreement"), columns, {"label": {0: "false", 1: "true"}})
    yield Exhibit("review", "Labels to look at again", caption, table)
