"""The verdict is that of the logistic probe. `axioms.assess` holds the rule."""

from collections.abc import Iterator

from beliefscope.experiments.probability import SCORE
from beliefscope.experiments.verdicts import Verdict, Word
from beliefscope.phrasing import interval, number
from beliefscope.stats.tables import Tables, score_of

MANY_VIOLATIONS = 0.25  # the share of compounds outside the Fréchet bounds that deserves a warning


def verdicts(tables: Tables) -> Iterator[Verdict]:
    for row in tables["estimators"].query("estimator == 'logistic'").itertuples():
        if row.verdict in ("not measurable", "uninformative"):
            yield Verdict(row.kind, "unclear", score_of(tables, row.kind, SCORE).note)
            continue
        outcomes: dict[str, tuple[Word, str]] = {
            "coherent": ("yes", "the probe beats both controls, in every test"),
            "partly coherent": (
                "partly",
                f"the probe beats both controls, but not clearly on {row.unproven}",
            ),
            "incoherent": ("no", "the probe is clearly below its own shuffled probabilities"),
            "inconclusive": ("unclear", "the probe does not clearly beat both controls"),
        }
        word, finding = outcomes[row.verdict]
        yield Verdict(
            row.kind,
            word,
            f"The score is {interval(row.score, row.score_low, row.score_high)} (shuffled "
            f"{number(row.score - row.margin)}) and the Brier score {number(row.brier)} (form alone "
            f"{number(row.form_only_brier)}): {finding}.",
        )


def warnings(tables: Tables) -> Iterator[tuple[str, str]]:
    for row in tables["estimators"].query("estimator == 'logistic'").itertuples():
        if (share := getattr(row, "frechet_violations", 0)) > MANY_VIOLATIONS:
            yield row.kind, f"The probe breaks the Fréchet bounds on {share:.0%} of compounds."
