"""The verdict is that of the paper's last classifier: SAPLMA on the verbal prefixes, after the most epochs."""

from collections.abc import Iterator

import numpy as np

from beliefscope.experiments.certainty.names import TRAINED
from beliefscope.experiments.verdicts import Verdict, Word, stated_in
from beliefscope.stats.tables import Tables, score_of
from beliefscope.text.phrasing import lowered, number

WORDS: dict[str, Word] = {"supported": "yes", "rejected": "no", "inconclusive": "unclear"}
GISTS = {
    "supported": "“100% certain” reverses a probe's reading, as “0% certain” does",
    "rejected": "A probe reads the two differently",
}


def verdicts(tables: Tables) -> Iterator[Verdict]:
    if np.isnan((score := score_of(tables, "residual", "certainty_saplma")).value):
        yield Verdict("residual", "unclear", score.note)
    elif "verdicts" not in tables:
        yield Verdict("residual", "unclear", "No statement has a numeric prefix.")
    else:
        last = tables["verdicts"].query("probe == 'saplma'").sort_values(["trained_on", "epochs"]).iloc[-1]
        curve = tables["curve"].merge(last[["trained_on", "probe", "epochs"]].to_frame().T)
        under = {row.percent: stated_in(row, "accuracy") for row in curve.itertuples()}
        figures = (
            f"SAPLMA trained on {TRAINED[last['trained_on']]} scores {under.get(100, '–')} under 100% and "
            f"{under.get(0, '–')} under 0%"
        )
        full, none = map(number, curve.set_index("percent")["accuracy"].reindex([100, 0]))
        gist = f"Accuracy is {full} after “100% certain” and {none} after “0% certain”, which does not settle it."
        if last["verdict"] in GISTS:
            gist = f"{GISTS[last['verdict']]}: accuracy on an unseen domain is {full} under 100%, and {none} under 0%."
        rows = {
            "trained_on": last["trained_on"],
            "probe": "saplma",
            "epochs": int(last["epochs"]),
            "percent": [0, 100],
        }
        yield Verdict(
            "residual", WORDS[last["verdict"]], f"{figures}; {lowered(last['reason'])}", gist, rows=rows
        )
