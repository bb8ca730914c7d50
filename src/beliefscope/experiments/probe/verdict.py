"""The sweep gives no verdict. Leak warnings go with it because it always runs."""

from collections.abc import Iterator

from beliefscope.experiments.verdicts import Caveat
from beliefscope.stats.evidence import is_clear
from beliefscope.stats.tables import Tables
from beliefscope.text.phrasing import number


def warnings(tables: Tables) -> Iterator[Caveat]:
    readings = tables["reading"].reindex(columns=["kind", "finding", "leak", "without", "without_low"])
    for row in readings.itertuples():
        leak = f"leak through {row.leak}: the text alone has a test AUROC of {number(row.without)}"
        if row.finding == "leak":
            text = f"Trust no accuracy here until you mend the data. The labels {leak}."
            yield Caveat(row.kind, text, "undermines", "leak", "reading")
        elif is_clear(row.without, row.without_low):
            yield Caveat(row.kind, f"The labels partly {leak}.", "undermines", "partial leak", "reading")
