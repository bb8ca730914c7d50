"""The answer to the page's title, put together from the verdicts."""

from dataclasses import dataclass

from beliefscope.report.findings import ModelResults
from beliefscope.report.summary import Row, table_rows
from beliefscope.text.phrasing import listed, lowered

READING = "accuracy"  # the experiment that says whether truth can be read at all
LEADS = {
    "partly": "In part",
    "unclear": "This run cannot tell",
    "no": "No sign of it",
    "not_run": "This run cannot tell",
}
SHOWN = {"yes": "to", "partly": "only in part to"}
NOT_SHOWN = {"no": "does not", "unclear": "is not shown to"}


@dataclass(frozen=True)
class Answer:
    lead: str  # a few words, such as "Yes, with limits"
    reason: str  # the rest of the first sentence
    reach: str  # one or two more sentences

    @property
    def rest(self) -> str:
        return f"{self.reason} {self.reach}"

    def __str__(self) -> str:
        return f"{self.lead}: {self.rest}"


def answer(results: ModelResults) -> Answer:
    """Accuracy decides the lead. The experiments with a `claim` say how far it goes."""
    rows = {row.finding.experiment: row for row in table_rows(results)}
    claims = [row for row in rows.values() if row.finding.claim and row.word != "not_run"]
    if READING not in rows:
        lead, first, is_read = "Not tested", "Accuracy, which would say, is switched off.", False
    else:
        reading = rows[READING]
        strongest = reading.finding.verdicts.set_index("verdict").loc[[reading.word], "gist"].iloc[0]
        first, is_read = lowered(strongest), reading.word in ("yes", "partly")
        lead = LEADS.get(reading.word) or _kind_of_yes(results, [reading, *claims])
    subject = "That representation" if is_read else "What the probes read"
    sentences = []
    if shown := _clauses(claims, SHOWN, "and", "but"):
        sentences.append(f"{subject} is shown {shown}.")
    if not_shown := _clauses(claims, NOT_SHOWN, "or", "and"):
        sentences.append(f"{'It' if shown else subject} {not_shown}.")
    if not claims:
        sentences.append(
            "This run does not test whether the model uses such a representation, or how general it is."
        )
    return Answer(lead, first, " ".join(sentences))


def _kind_of_yes(results: ModelResults, rows: list[Row]) -> str:
    if any(row.word != "yes" or row.is_split for row in rows):
        return "Yes, with limits"
    is_complete = results.is_complete and len(rows) > sum(bool(finding.claim) for finding in results.findings)
    return "Yes" if is_complete else "Yes, as far as it was tested"


def _clauses(rows: list[Row], verbs: dict[str, str], within: str, between: str) -> str:
    """Such as "to steer answers (in heads), but only in part to survive rewording"."""
    clauses = []
    for word, verb in verbs.items():
        claims = [
            row.finding.claim + (f" (in {row.where})" if row.is_split and word in SHOWN else "")
            for row in rows
            if row.word == word
        ]
        if claims:
            clauses.append(f"{verb} {listed(claims, len(claims), within)}")
    return f", {between} ".join(clauses)
