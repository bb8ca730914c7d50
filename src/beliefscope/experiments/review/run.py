"""Score the user's rows, and save them as a CSV file to open beside their own."""

from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.review.sample import CONFLICTING
from beliefscope.stats.tables import Tables
from beliefscope.text.escaping import escape_table
from beliefscope.workspace.files import fresh


def run(inputs: Inputs) -> Tables:
    if (own := inputs.sample("review")).empty:
        return {}
    from beliefscope.experiments.review.analysis import review  # slow, and most runs have no rows to review

    conflicting = inputs.store(CONFLICTING) if inputs.has_store(CONFLICTING) else None
    tables = review(inputs.store(), conflicting, inputs.sample("probe"), own, inputs.params.probe)
    path = fresh(inputs.workspace.export(inputs.model, "review") / "review.csv")
    # Without the byte order mark, Excel would misread accents.
    escape_table(tables["statements"].round(4)).to_csv(path, index=False, encoding="utf-8-sig")
    return tables
