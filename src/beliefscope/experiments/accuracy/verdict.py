"""Yes needs a test accuracy above its controls, at a site that luck does not explain."""

from collections.abc import Iterator

from beliefscope.experiments.accuracy.params import BASELINE_NAMES
from beliefscope.experiments.verdicts import SIGNIFICANCE, Verdict, scored_kinds, stated
from beliefscope.phrasing import number
from beliefscope.stats.tables import Tables, score_of

NEARLY_CONSTANT = 0.95  # the share of statements that get the same answer


def verdicts(tables: Tables) -> Iterator[Verdict]:
    for kind in scored_kinds(tables):
        score, p = score_of(tables, kind, "held_out_accuracy"), score_of(tables, kind, "permutation_p").value
        site = tables["held_out"].query("kind == @kind")["site"].iloc[0]
        found = f"Test accuracy at {site} is {stated(score)}"
        controls = f"both chance and shuffled labels ({number(score.control)})"
        if not score.low > max(0.5, score.control):
            yield Verdict(kind, "unclear", f"{found}, not clearly above {controls}.")
        elif p <= SIGNIFICANCE:
            yield Verdict(kind, "yes", f"{found}, above {controls}, and beyond luck (p = {number(p, 3)}).")
        else:
            luck = f"the best of so many sites could be luck (p = {number(p, 3)})"
            yield Verdict(kind, "partly", f"{found}, above {controls}, but {luck}.")


def warnings(tables: Tables) -> Iterator[tuple[str, str]]:
    if "baselines" not in tables:
        return
    for row in tables["baselines"].query("baseline != 'answer'").itertuples():
        if not row.lead_low > 0:
            name = BASELINE_NAMES[row.baseline]
            yield row.kind, f"The probe does not clearly beat the {name} baseline, {number(row.accuracy)}."
    for kind, rows in tables["baseline_predictions"].query("baseline == 'answer'").groupby("kind"):
        true = (rows["logit"] > 0).mean()
        if max(true, 1 - true) >= NEARLY_CONSTANT:
            yield kind, f"The model's own answer is nearly constant: it calls {true:.0%} of statements true."
