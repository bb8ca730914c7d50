"""What the page, the terminal and a notebook open with: the answer, its data, what holds and what does not."""

from dataclasses import dataclass, replace

from beliefscope.report.findings import Evidence, ModelResults
from beliefscope.report.summary import WORDS, Claim, Row, table_rows
from beliefscope.text.phrasing import KIND_NAMES, interval, listed

READING = "accuracy"  # the experiment that says whether truth can be read at all
LEADS = {
    "partly": "In part",
    "unclear": "This run cannot tell",
    "no": "No sign of it",
    "not_run": "This run cannot tell",
}
HOLDS, DOUBTS = "What holds", "What does not hold, or is not shown"


@dataclass(frozen=True)
class Opening:
    lead: str  # a few words, such as "Yes, with limits"
    reading: Claim  # why
    data: str
    lists: dict[str, list[Claim]]  # under their headings
    untested: str

    @property
    def answer(self) -> str:
        return f"{self.lead}. {self.reading.text}"

    @property
    def claims(self) -> list[Claim]:
        return [self.reading, *(claim for claims in self.lists.values() for claim in claims)]


def opening(results: ModelResults) -> Opening:
    """Accuracy decides the lead. The other experiments say how far it goes."""
    rows = {row.finding.experiment: row for row in table_rows(results)}
    tested = [row for row in rows.values() if row.finding.is_in_opening and row.word != "not_run"]
    if READING in rows:
        reading = rows[READING].claims[0]
        lead = LEADS.get(reading.word) or _kind_of_yes(results, [rows[READING], *tested])
    else:
        lead, reading = (
            "Not tested",
            Claim("Accuracy, which would say, is switched off.", "not_run", "", Evidence()),
        )
    claims = list(map(_claim, tested))
    lists = {
        HOLDS: [claim for claim in claims if claim.word == "yes"],
        DOUBTS: [claim for claim in claims if claim.word != "yes"],
    }
    untested = (
        "" if tested else "This run does not test whether the model uses this signal, or how general it is."
    )
    data = " ".join(filter(None, (data_sentence(results), _still_rising(results))))
    return Opening(lead, reading, data, {key: own for key, own in lists.items() if own}, untested)


def data_sentence(results: ModelResults) -> str:
    """Empty for results that were stored without their counts."""
    if (data := results.table("probe", "data")).empty:
        return ""
    is_built_in = data["dataset"].str.fullmatch(r"facts/\w+")
    names = [*data.loc[~is_built_in, "dataset"].unique(), *["the built-in facts"] * bool(is_built_in.any())]
    domains = f", in {count} domains" if (count := data["domain"].nunique()) > 1 else ""
    # Honesty, Answers and Truthfulness rest on questions, and may have run alone.
    subject = "This rests" if len(results.table(READING, "held_out")) else "The probes of statements rest"
    return (
        f"{subject} on {data['statements'].sum():,} statements from {listed(names, 3)}{domains}. "
        f"Of those, {data['tested'].sum():,} were held out for testing."
    )


def _still_rising(results: ModelResults) -> str:
    curve = results.table("accuracy", "learning_curve")
    if curve.empty or (rising := curve[(curve["share"] == 1) & curve["is_rising"]]).empty:
        return ""
    row = rising.iloc[0]
    return (
        f"More would probably help: at {row['site']}, the second half of the training statements still added "
        f"{interval(row['gain'], row['gain_low'], row['gain_high'])} of accuracy."
    )


def _kind_of_yes(results: ModelResults, rows: list[Row]) -> str:
    if any(row.word != "yes" or row.is_split for row in rows):
        return "Yes, with limits"
    possible = sum(finding.is_in_opening for finding in results.findings)
    return "Yes" if results.is_complete and len(rows) > possible else "Yes, as far as it was tested"


def _claim(row: Row) -> Claim:
    """The sentence of its strongest verdict. If layers and heads differ, it says where that holds."""
    claim, verdicts = row.claims[0], row.finding.verdicts
    is_strongest = verdicts["verdict"] == claim.word
    own, text = verdicts[is_strongest].iloc[0], verdicts.loc[is_strongest, "sentence"].iloc[0]
    if row.is_split and text:
        other = verdicts[~is_strongest].iloc[0]
        here, there = (KIND_NAMES.get(each["kind"], "all sites") for each in (own, other))
        text = f"{text} That is in {here}; in {there} the verdict is “{WORDS[other['verdict']].lower()}”."
    return replace(claim, text=text or claim.text)
