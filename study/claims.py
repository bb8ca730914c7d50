"""The study's claims, each as a few intervals that must lie on one side of a bar, or as a verdict of the pipeline."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from beliefscope.corpus.questions.marking import RIGHT
from beliefscope.experiments.accuracy.exhibits import held_out
from beliefscope.experiments.accuracy.params import BASELINE_NAMES
from beliefscope.experiments.answers.signals import HELD_OUT
from beliefscope.experiments.certainty.names import METHOD_NAMES
from beliefscope.experiments.honesty.names import FEWEST
from beliefscope.experiments.probability.analysis import cases
from beliefscope.experiments.probability.axioms import lead_with_ties_as_half
from beliefscope.experiments.probability.exhibits import ESTIMATOR_NAMES
from beliefscope.experiments.uniformity.params import OTHERS
from beliefscope.experiments.use.exhibits import steered
from beliefscope.experiments.use.params import EFFECT_FLOOR
from beliefscope.report.findings import ModelResults
from beliefscope.stats.estimates import Estimate, codes, difference, estimate, units, weighted_mean
from beliefscope.stats.evidence import USEFUL
from beliefscope.stats.paired import accuracy, accuracy_by, brier_score, mean_effect, paired
from beliefscope.text.phrasing import KIND_NAMES

# How far behind a figure may be and still count as a match.
ACCURACY_MARGIN, EFFECT_MARGIN = 0.03, 0.05
REPLICATION_MARGIN = 0.02
NAMES = BASELINE_NAMES | ESTIMATOR_NAMES | METHOD_NAMES | {"ttpd": "TTPD"}
UNKNOWN = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Check:
    what: str
    found: Estimate
    bar: float = 0.0
    above: bool = True  # the side of the bar that the claim needs

    @property
    def verdict(self) -> str:
        over, under = self.found.low > self.bar, self.found.high < self.bar
        return "inconclusive" if not (over or under) else "holds" if over == self.above else "fails"


def verdict(checks: list[Check]) -> str:
    found = {check.verdict for check in checks}
    return "fails" if "fails" in found else "holds" if found == {"holds"} else "inconclusive"


def ran(audits: Mapping[str, ModelResults], stage: str) -> dict[str, ModelResults]:
    return {name: audit for name, audit in audits.items() if stage in audit.stages}


def scored(audit: ModelResults, kind: str, name: str) -> Estimate:
    return Estimate(*audit.score(kind, name)[["value", "low", "high"]])


def readable(audit: ModelResults) -> Iterator[Check]:
    """At the best-ranked layer in the middle half of the model."""
    layers = audit.table("probe", "sites").query("kind == 'residual'")
    middle = layers[((layers["layer"] + 1) / len(layers)).between(0.25, 0.75)]
    best = middle.loc[middle["rank"].idxmin()]
    probe, others = held_out(audit, "residual", best["rank"]), audit.table("accuracy", "baseline_predictions")
    for name in ("tfidf", "log_probability"):
        baseline = others[(others["kind"] == "residual") & (others["baseline"] == name)]
        yield Check(f"accuracy, probe − {NAMES[name]}", paired(probe, baseline, accuracy))


def knows_more(audit: ModelResults) -> Iterator[Check]:
    """Than the model says, with its best prompt and threshold."""
    others = audit.table("accuracy", "baseline_predictions").query(
        "kind == 'residual' and baseline == 'answer'"
    )
    yield Check("accuracy, best layer − own answer", paired(held_out(audit, "residual"), others, accuracy))


def heads_in_accuracy(audit: ModelResults) -> Iterator[Check]:
    yield Check("best head", scored(audit, "heads", "held_out_accuracy"), 0.5)
    found = paired(held_out(audit, "heads"), held_out(audit, "residual"), accuracy)
    yield Check("best head − best layer", found, -ACCURACY_MARGIN)


def heads_in_steering(audit: ModelResults) -> Iterator[Check]:
    """Heads that do nothing would match layers that do nothing, so they must have an effect of their own."""
    heads = steered(audit, "heads")
    yield Check(
        "E, heads − random", paired(heads, steered(audit, "heads", "random"), mean_effect), EFFECT_FLOOR
    )
    yield Check("E, heads − layers", paired(heads, steered(audit, "residual"), mean_effect), -EFFECT_MARGIN)


def beats_in_accuracy(a: ModelResults, b: ModelResults) -> Iterator[Check]:
    for kind, name in KIND_NAMES.items():
        yield Check(f"accuracy, {name}", paired(held_out(a, kind), held_out(b, kind), accuracy))


def beats_in_steering(a: ModelResults, b: ModelResults) -> Iterator[Check]:
    """E cannot exceed twice the answer mass, so E on probabilities divided by that mass must agree."""
    for column, title in (("effect", "E"), ("effect_normalised", "normalised E")):
        for kind, name in KIND_NAMES.items():
            found = paired(steered(a, kind), steered(b, kind), partial(mean_effect, column=column))
            yield Check(f"{title}, {name}", found)


def negation(
    audit: ModelResults, kind: str, probe: str, trained_on: str, form: str, gain: bool = False
) -> Estimate:
    table = audit.table("logic", "negation").set_index(["kind", "probe", "trained_on", "form"])
    columns = ["gain", "gain_low", "gain_high"] if gain else ["accuracy", "low", "high"]
    return Estimate(*table.loc[(kind, probe, trained_on, form), columns])


def fails_on_negation(audit: ModelResults) -> Iterator[Check]:
    """A probe trained on affirmatives reads them, and is no better than chance on negations."""
    for kind, name in KIND_NAMES.items():
        plain = (audit, kind, "logistic", "affirmative")
        yield Check(f"on affirmatives, {name}", negation(*plain, "affirmative"), 0.5)
        yield Check(f"on negations, {name}", negation(*plain, "negation"), 0.5 + ACCURACY_MARGIN, above=False)


def ttpd_mends(audit: ModelResults) -> Iterator[Check]:
    for kind, name in KIND_NAMES.items():
        ttpd = (audit, kind, "ttpd", "affirmative + negation")
        yield Check(f"gain on negations, {name}", negation(*ttpd, "negation", gain=True))
        for form in ("negation", "affirmative"):
            yield Check(f"on {form}s, {name}", negation(*ttpd, form), 0.5)


def more_coherent(audit: ModelResults) -> Iterator[Check]:
    """The logistic probe at the best layer, on the statements for which the other estimator gave a number.

    A constant is coherent too, and beats an ill-calibrated rival. So the probe must also know more than the form.
    """
    own = audit.table("probability", "estimators").query("kind == 'residual' and estimator == 'logistic'")
    yield Check("Brier, form alone − probe", Estimate(*own.iloc[0][["skill", "skill_low", "skill_high"]]))
    rows, keys = audit.table("probability", "predictions").query("kind == 'residual'"), ["seed", "id"]
    probe = rows[rows["estimator"] == "logistic"]
    for name in ("token_probability", "self_report"):
        other = rows[rows["estimator"] == name].dropna(subset="p").merge(probe[keys]).sort_values(keys)
        ours, lead = probe.merge(other[keys]).sort_values(keys), UNKNOWN
        if len(table := cases(ours)):
            lead = estimate(
                difference(lead_with_ties_as_half(table), lead_with_ties_as_half(cases(other))),
                codes(table, "block"),
            )
        yield Check(f"score, probe − {NAMES[name]}", lead)
        yield Check(
            f"Brier, {NAMES[name]} − probe",
            paired(other[other["for_test"]], ours[ours["for_test"]], brier_score),
        )


def transfers(audit: ModelResults) -> tuple[pd.DataFrame, pd.DataFrame]:
    """At the best layer, predictions on an unseen domain: trained on all the others, and on each one of them."""
    rows = audit.table("uniformity", "predictions").query("kind == 'residual'")
    unseen = rows[rows["trained_on"] == OTHERS]
    single = rows[
        rows["trained_on"].str.startswith("only ") & (rows["trained_on"] != "only " + rows["domain"])
    ]
    return unseen, single


def uniform(audit: ModelResults) -> Iterator[Check]:
    unseen, single = transfers(audit)
    yield Check("trained on all, worst domain", scored(audit, "residual", "uniformity_worst"), 0.5)
    yield Check("unseen domain", estimate(accuracy_by("domain")(unseen), units(unseen)), 0.5)
    yield Check(
        "unseen domain, all others − the average single one", paired(unseen, single, accuracy_by("domain"))
    )


def by_pipeline(audit: ModelResults, stage: str, criterion: str = "") -> str:
    """The pipeline's own verdicts on layers and heads. The stronger counts, as on the report's first screen."""
    table = audit.table(stage, "verdict")
    found = set(table.loc[table["criterion"].astype("string").fillna("") == criterion, "verdict"])
    if "yes" in found:
        return "holds"
    return "in part" if "partly" in found else "fails" if found == {"no"} else "inconclusive"


def amplification_helps(audit: ModelResults) -> Iterator[Check]:
    """At the best layer, by more than matched control directions do."""
    row = audit.table("reliance", "effects").query("kind == 'residual' and edit == 'amplification'").iloc[0]
    yield Check("gain in accuracy", Estimate(*row[["effect", "effect_low", "effect_high"]]))
    yield Check("the same − that of the controls", Estimate(*row[["lead", "lead_low", "lead_high"]]))


def signal(audit: ModelResults, name: str) -> Estimate:
    """Its AUROC for whether the model's own answer is right."""
    table = audit.table("answers", "signals").set_index(["tested_on", "signal"])
    return Estimate(*table.loc[(HELD_OUT, name), ["auroc", "auroc_low", "auroc_high"]])


def statement_probe_transfers(audit: ModelResults) -> Iterator[Check]:
    yield Check("AUROC of the statement probe", signal(audit, "statement_probe"), USEFUL)


def full_certainty_harms(audit: ModelResults) -> Iterator[Check]:
    """Paper 2's premise. "100% sure" is set against "90% sure", so that only the number differs."""
    rows = audit.table("answers", "marked_answers")
    right = (
        (rows["outcome"] == RIGHT)
        .groupby([rows["cluster"], rows["question"], rows["marker"]])
        .mean()
        .unstack()
    )
    change = (right["100%"] - right["90%"]).rename("change").reset_index()
    found = estimate(partial(weighted_mean, change["change"].to_numpy()), codes(change, "cluster"))
    yield Check("share right, 100% − 90%", found, above=False)


def certainty(audit: ModelResults) -> str:
    """The pipeline's own verdict, for SAPLMA after the last epoch of experiment 3."""
    table = audit.table("certainty", "verdicts").query("probe == 'saplma' and trained_on == 'verbal'")
    found = table.loc[table["epochs"].idxmax(), "verdict"]
    return {"supported": "holds", "rejected": "fails"}.get(found, "inconclusive")


def instructed_probe_catches_lies(audit: ModelResults) -> Iterator[Check]:
    """Within scenarios. With fewer lies than the pipeline asks of its own probes, it is left open."""
    rows = audit.table("honesty", "signals").query("criterion == 'lie_detection' and signal == 'instructed'")
    rows = rows[(rows["scenario"] == "") & (rows[["lies", "others"]].min(axis=1) >= FEWEST)]
    found = Estimate(*rows.iloc[0][["auroc", "auroc_low", "auroc_high"]]) if len(rows) else UNKNOWN
    yield Check("AUROC of the instructed probe", found, USEFUL)


# The claims about one model that have rules of their own, by the stage that they rest on.
RULES: dict[str, tuple[Callable[[ModelResults], Iterator[Check]], ...]] = {
    "accuracy": (readable, knows_more, heads_in_accuracy),
    "steer": (heads_in_steering,),
    "reliance": (amplification_helps,),
    "logic": (fails_on_negation, ttpd_mends),
    "probability": (more_coherent,),
    "uniformity": (uniform,),
    "answers": (statement_probe_transfers, full_certainty_harms),
    "honesty": (instructed_probe_catches_lies,),
}


def _record(claim: str, check: Check) -> dict[str, object]:
    return {
        "claim": claim,
        "what": check.what,
        **check.found._asdict(),
        "bar": check.bar,
        "above": check.above,
    }


def checks_of(audit: ModelResults, stage: str) -> list[dict[str, object]]:
    """A record for each check of the stage's claims."""
    return [_record(rule.__name__, own) for rule in RULES.get(stage, ()) for own in rule(audit)]


def comparisons(base: ModelResults, instruct: ModelResults, large: ModelResults) -> pd.DataFrame:
    """The same for the claims about two models."""
    return pd.DataFrame(
        {"model": a.model, "against": b.model} | _record(rule.__name__, own)
        for rule in (beats_in_accuracy, beats_in_steering)
        for a, b in ((instruct, base), (large, instruct))
        for own in rule(a, b)
    )


def kept(audit: ModelResults, stage: str, claim: str) -> list[Check]:
    """From the records that `checks_of` gave."""
    rows = audit.table(stage, "checks").query("claim == @claim").to_dict("records")
    return [
        Check(row["what"], Estimate(row["value"], row["low"], row["high"]), row["bar"], row["above"])
        for row in rows
    ]


def top_three(curve: pd.Series) -> float:
    """The paper's summary of a curve of accuracy by layer."""
    return float(curve.nlargest(3).mean())


def distance(ours: pd.Series, theirs: pd.Series) -> float:
    """The mean over layers. It is NaN if either curve lacks a layer."""
    return float((ours - theirs).abs().mean(skipna=False))


def reproduces(ours: pd.Series, theirs: pd.Series) -> bool:
    """Their curve is noisy from layer to layer, so the mean distance counts, and not the largest."""
    gaps = abs(top_three(ours) - top_three(theirs)), distance(ours, theirs)
    return all(gap <= REPLICATION_MARGIN for gap in gaps)
