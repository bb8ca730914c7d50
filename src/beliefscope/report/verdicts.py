"""Each criterion in plain words. A yes needs an interval that clears its control."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from beliefscope.report.certainty import TRAINED
from beliefscope.report.results import KIND_NAMES, NAMES, Audit, interval, number


@dataclass(frozen=True)
class Finding:
    word: str
    tone: str  # "yes", "partly", "no" or "none"
    figure: str = ""
    control: str = ""


@dataclass(frozen=True)
class Verdict:
    criterion: str
    question: str
    findings: dict[str, Finding]  # by kind of site


def verdicts(audit: Audit) -> list[Verdict]:
    criteria = {
        "Accuracy": ("Can truth be read from the activations?", "accuracy", "held_out_accuracy", _accuracy),
        "Use": ("Does pushing that direction change the answer?", "steer", "use_absolute", _use),
        "Coherence: logic": ("Does it survive not, and, or?", "logic", "coherence_logic", _logic),
        "Coherence: probability": ("Do its probabilities obey the axioms?", "probability", "", _probability),
        "Uniformity": ("Does one probe serve every domain?", "uniformity", "uniformity", _uniformity),
        "Certainty": (
            "Is “100% certain” read like “0% certain”?",
            "certainty",
            "certainty_saplma",
            _certainty,
        ),
    }
    found = []
    for criterion, (question, stage, needed, judge) in criteria.items():
        if stage in audit.stages and stage not in audit.switched_off:
            kinds = ["residual"] if stage == "certainty" else audit.kinds
            absent = {kind for kind in kinds if needed and pd.isna(audit.score(kind, needed)["value"])}
            findings = {kind: _NO_RESULT if kind in absent else judge(audit, kind) for kind in kinds}
            found.append(Verdict(criterion, question, findings))
    return found


_NO_RESULT = Finding("No result", "none", "see the warnings")
_WORDS = {"yes": "Yes", "partly": "Partly", "no": "Not shown"}


def _finding(clear: bool, partial: bool, figure: str, control: str) -> Finding:
    tone = "yes" if clear else "partly" if partial else "no"
    return Finding(_WORDS[tone], tone, figure, control)


def _stated(score: pd.Series) -> str:
    return interval(score["value"], score["low"], score["high"])


def _accuracy(audit: Audit, kind: str) -> Finding:
    score, p = audit.score(kind, "held_out_accuracy"), audit.score(kind, "permutation_p")["value"]
    site = audit.table("accuracy", "held_out").query("kind == @kind")["site"].iloc[0]
    above = score["low"] > max(0.5, score["control"])
    figure, control = f"accuracy {_stated(score)}", f"shuffled labels {number(score['control'])}; at {site}"
    return _finding(above and p <= 0.05, above, figure, control)


def _use(audit: Audit, kind: str) -> Finding:
    effect, both = audit.score(kind, "effect"), audit.table("steer", "steering").query("kind == @kind")
    works = (both["low"] > 0) & (both["effect"] >= 0.05) & (both["p"] <= 0.05)
    ways = (
        f"{row.direction.replace('_', ' ')} {number(row.effect)}, p = {number(row.p, 3)}"
        for row in both.itertuples()
    )
    control = f"random directions {number(effect['control'])}; {'; '.join(ways)}"
    return _finding(works.all(), works.any(), f"effect {_stated(effect)}", control)


def _compounds(audit: Audit, kind: str) -> pd.DataFrame:
    table = audit.table("logic", "one_clause")
    return table.query("kind == @kind and trained_on == 'all'") if len(table) else table


def _logic(audit: Audit, kind: str) -> Finding:
    worst, mean = (audit.score(kind, f"coherence_logic_{name}") for name in ("worst", "mean"))
    forms = (
        audit.table("logic", "forms")
        .query("kind == @kind and trained_on == 'all'")
        .set_index("form")["accuracy"]
    )
    control = f"trained on all forms; chance 0.50; worst, {forms.idxmin()}, {_stated(worst)}"
    compounds = _compounds(audit, kind)
    both_clauses = len(compounds) == 2 and (compounds["accuracy"] > compounds["one_clause"]).all()
    return _finding(
        worst["low"] > 0.5 and forms.count() == 4 and both_clauses,
        mean["low"] > 0.5,
        f"mean accuracy {_stated(mean)}",
        control,
    )


def _probability(audit: Audit, kind: str) -> Finding:
    table = audit.table("probability", "estimators")
    rows = (
        table.query("kind == @kind and estimator == 'logistic' and verdict != 'not measurable'")
        if len(table)
        else table
    )
    if rows.empty:
        return _NO_RESULT
    row = rows.iloc[0]
    word, tone = {
        "coherent": ("Yes", "yes"),
        "partly coherent": ("Partly", "partly"),
        "incoherent": ("No", "no"),
        "inconclusive": ("Not shown", "no"),
    }.get(row["verdict"], ("Uninformative", "no"))
    figure = f"score {interval(row['score'], row['score_low'], row['score_high'])}"
    control = f"shuffled {number(row['score'] - row['margin'])}; Brier {number(row['brier'])}"
    return Finding(word, tone, figure, f"{control}, form alone {number(row['form_only_brier'])}")


def _uniformity(audit: Audit, kind: str) -> Finding:
    worst, mean, unseen = (
        audit.score(kind, n) for n in ("uniformity_worst", "uniformity_mean", "leave_one_domain_out")
    )
    control = f"chance 0.50; worst domain {number(worst['value'])}; unseen domains {number(unseen['value'])}"
    clear = worst["low"] > 0.5 and unseen["low"] > 0.5
    return _finding(clear, mean["low"] > 0.5, f"mean accuracy {_stated(mean)}", control)


def _certainty(audit: Audit, _: str) -> Finding:
    """Of the paper's last classifier: SAPLMA on the verbal prefixes, after the most epochs."""
    if (table := audit.table("certainty", "verdicts")).empty:
        return Finding("No result", "none", "no statement has a numeric prefix")
    last = table.query("probe == 'saplma'").sort_values(["trained_on", "epochs"]).iloc[-1]
    curve = audit.table("certainty", "curve").merge(last[["trained_on", "probe", "epochs"]].to_frame().T)
    under = {row.percent: interval(row.accuracy, row.low, row.high) for row in curve.itertuples()}
    word, tone = {"supported": ("Yes", "partly"), "rejected": ("No", "yes")}.get(
        last["verdict"], ("Inconclusive", "no")
    )
    return Finding(
        word,
        tone,
        f"under 100%: {under.get(100, '–')}",
        f"accuracy under 0%: {under.get(0, '–')}; SAPLMA on {TRAINED[last['trained_on']]}",
    )


def warnings(audit: Audit) -> list[str]:
    """Why a score is missing or should not be trusted. One that holds for both kinds of site is said once."""
    kinds: dict[tuple[str, str], dict[str, None]] = {}
    noted = [
        (stage, row.kind, row.note)
        for stage, tables in audit.stages.items()
        for row in tables["scores"].itertuples()
    ]
    for stage, kind, note in [*noted, *_doubts(audit)]:
        if note and kind in audit.kinds and stage not in ("steer_search", *audit.switched_off):
            kinds.setdefault((_section(stage), note), {})[KIND_NAMES[kind]] = None
    off = ", ".join(dict.fromkeys(map(_section, audit.switched_off)))
    return [f"Switched off in params.yaml: {off}."] * bool(off) + [
        f"{stage.capitalize()}{'' if len(where) == len(audit.kinds) else f', {next(iter(where))}'}: {note}"
        for (stage, note), where in kinds.items()
    ]


def _section(stage: str) -> str:
    return "use" if stage.startswith("steer") else stage


def _doubts(audit: Audit) -> Iterator[tuple[str, str, str]]:
    for row in audit.table("accuracy", "baselines").itertuples():
        if row.baseline != "answer" and not row.lead_low > 0:
            name = NAMES[row.baseline]
            yield (
                "accuracy",
                row.kind,
                f"The probe does not clearly beat the {name} baseline, {number(row.accuracy)}.",
            )
    others = audit.table("accuracy", "baseline_predictions")
    for kind, rows in others[others["baseline"] == "answer"].groupby("kind") if len(others) else ():
        if max(true := (rows["logit"] > 0).mean(), 1 - true) >= 0.95:
            yield (
                "accuracy",
                kind,
                f"The model's own answer is nearly constant: it calls {true:.0%} of statements true.",
            )
    for row in audit.table("logic", "negation").itertuples():
        if (row.trained_on, row.form) == ("affirmative", "negation") and row.high < 0.5:
            yield "logic", row.kind, "A probe trained on affirmatives is below chance on negations."
    for kind in audit.kinds if len(audit.table("logic", "forms")) else ():
        if len(compounds := _compounds(audit, kind)) < 2:
            yield "logic", kind, "Conjunctions or disjunctions are missing from the test sets."
        elif (compounds["accuracy"] <= compounds["one_clause"]).any():
            yield "logic", kind, "On compounds the probe does no better than knowing one clause would."
    for row in audit.table("probability", "estimators").itertuples():
        if row.estimator == "logistic" and (share := getattr(row, "frechet_violations", 0)) > 0.25:
            yield "probability", row.kind, f"The probe breaks the Fréchet bounds on {share:.0%} of compounds."
    steering, grid = audit.table("steer", "steering"), audit.table("steer_search", "settings")
    for kind, both in steering[steering["effect"] >= 0.05].groupby("kind") if len(steering) else ():
        if (both["unembedding_effect"] >= both["effect"]).any():
            yield (
                "steer",
                kind,
                "The True − False unembedding steers as well as θ, so E may be a mere answer bias.",
            )
        tried = grid.loc[grid["kind"] == kind, "alpha"]
        if tried.nunique() > 1 and (both["alpha"] == tried.max()).any():
            yield "steer", kind, "α is the largest of the grid, so a larger one might do better."
        if (both["shuffled_effect"] >= both["effect"] / 2).any():
            yield "steer", kind, "Directions from shuffled labels give over half of θ's effect."
