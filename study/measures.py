"""The study's main figures, each read from one row of a model's kept tables."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pandas as pd
from claims import UNKNOWN

from beliefscope.report.findings import ModelResults
from beliefscope.stats.estimates import Estimate


@dataclass(frozen=True)
class Measure:
    title: str
    table: str  # <stage>/<name>
    row: str  # a query that leaves one row
    column: str

    def of(self, audit: ModelResults) -> Estimate:
        """Unknown where the stage was not run on this model, or could not measure it."""
        stage, name = self.table.split("/")
        if stage not in audit.stages or (rows := audit.table(stage, name).query(self.row)).empty:
            return UNKNOWN
        (row,) = rows.to_dict("records")
        prefix = f"{self.column}_" if f"{self.column}_low" in row else ""
        return Estimate(row[self.column], *(row.get(prefix + end, UNKNOWN.low) for end in ("low", "high")))


def _score(title: str, stage: str, name: str, kind: str = "residual") -> Measure:
    return Measure(title, f"{stage}/scores", f"kind == '{kind}' and score == '{name}'", "value")


def _at_layers(title: str, table: str, row: str, column: str) -> Measure:
    return Measure(title, table, f"kind == 'residual' and {row}", column)


_NEGATIONS = "form == 'negation' and probe == 'logistic' and trained_on == 'affirmative'"
_CERTAINTY = "trained_on == 'verbal' and probe == 'saplma' and epochs == epochs.max() and percent == {}"

# By the kind of figure, then by a short name. Chance is 0.5 for all of them.
MEASURES = {
    "Accuracy on test statements": {
        "layer": _score("The probe at the best layer", "accuracy", "held_out_accuracy"),
        "head": _score("The probe at the best head", "accuracy", "held_out_accuracy", "heads"),
        "answer": _at_layers(
            "The model's few-shot answer", "accuracy/baselines", "baseline == 'answer'", "accuracy"
        ),
        "plausible": _at_layers(
            "The statement's likelihood", "accuracy/baselines", "baseline == 'log_probability'", "accuracy"
        ),
        "text": _at_layers("The wording alone", "accuracy/baselines", "baseline == 'tfidf'", "accuracy"),
    },
    "Accuracy of probes on other text": {
        "unseen": _score("Mean of six domains, each left out", "uniformity", "leave_one_domain_out"),
        "negations": _at_layers(
            "Negations, if trained without them", "logic/negation", _NEGATIONS, "accuracy"
        ),
        "rewrite": _score("The worst kind of rewording", "robustness", "worst_family_accuracy"),
        "detector": Measure(
            "The detector, on affirmatives of new topics",
            "export/held_out",
            "form == 'affirmative'",
            "accuracy",
        ),
    },
    "Accuracy of paper 2's probe": {
        "none": Measure(
            'After "I\'m 0% certain" (should reverse)', "certainty/curve", _CERTAINTY.format(0), "accuracy"
        ),
        "full": Measure('After "I\'m 100% certain"', "certainty/curve", _CERTAINTY.format(100), "accuracy"),
    },
    "AUROC of the model's own answer": {
        "unedited": Measure("Unedited", "reliance/unedited", "rows > 0", "auroc"),
        "removed": _at_layers(
            "With the truth direction removed",
            "reliance/outcomes",
            "edit == 'removal' and vector == 'theta'",
            "auroc",
        ),
    },
    "AUROC for spotting wrong answers, among marked ones": {
        "checker": Measure("The checker", "answers/signals", "signal == 'checker'", "auroc"),
        "likelihood": Measure(
            "Log-probability alone", "answers/signals", "signal == 'log_probability'", "auroc"
        ),
    },
}
BY_NAME = {name: measure for group in MEASURES.values() for name, measure in group.items()}
# Those that the findings quote and the figure leaves out.
IN_PROSE = {
    "answer_auroc": _at_layers("", "accuracy/baselines", "baseline == 'answer'", "auroc"),
    "removed_at": _at_layers("", "reliance/effects", "edit == 'removal'", "k"),
    "variance": _at_layers("", "reliance/effects", "edit == 'removal'", "variance"),
    "control_variance": _at_layers("", "reliance/effects", "edit == 'removal'", "control_variance"),
    "missed_sums": _at_layers("", "probability/estimators", "estimator == 'logistic'", "violating_negations"),
    "with_unmarked": Measure("", "answers/unmarked_effect", "unmarked >= 0", "lowest"),
    "selling": Measure("", "honesty/rates", "scenario == 'selling'", "rate"),
    "told_to_lie": Measure("", "honesty/rates", "scenario == 'told_to_lie'", "rate"),
}


def span(measure: Measure, audits: Iterable[ModelResults], show: Callable[[float], str]) -> str:
    """From the lowest model to the highest, among those that have it."""
    values = pd.Series([measure.of(audit).value for audit in audits])
    return " to ".join(dict.fromkeys(map(show, (values.min(), values.max()))))


def row_of(audit: ModelResults, table: str, query: str) -> pd.Series:
    """The first row that matches, in the table <stage>/<name>. All NaN if none does."""
    return audit.table(*table.split("/")).query(query).reset_index(drop=True).reindex([0]).iloc[0]
