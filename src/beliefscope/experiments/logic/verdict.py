"""The verdict rests on negations and compounds alone. A compound counts only if both its clauses are read."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from beliefscope.experiments.verdicts import (
    Caveat,
    Ruling,
    Verdict,
    scored_kinds,
    stated_in,
    too_few,
    unless_leaked,
)
from beliefscope.stats.evidence import CHANCE, USEFUL, is_clear, is_ruled_out
from beliefscope.stats.tables import Tables
from beliefscope.text.forms import COMPOUND_FORMS, FORMS
from beliefscope.text.phrasing import interval, listed, number

DERIVED_FORMS = FORMS[1:]


def verdicts(tables: Tables) -> Iterator[Verdict]:
    derived = tables.get("derived_forms", pd.DataFrame({"kind": []}))
    for kind in scored_kinds(tables):
        forms = {row.form: row for row in derived[derived["kind"] == kind].itertuples()}
        yield unless_leaked(tables, Verdict(kind, *_rule(forms)))


def _rule(forms: dict[str, Any]) -> Ruling:
    together = forms.pop("together", None)
    if not forms:
        return (
            "unclear",
            "Too few statements: no negations or compounds with both labels fall in the test blocks.",
            "Too few negations and compounds are in the test blocks to tell.",
        )
    read = [
        form for form in DERIVED_FORMS if form in forms and is_clear(forms[form].accuracy, forms[form].low)
    ]
    passed = [form for form in read if form not in COMPOUND_FORMS or forms[form].lead_low > 0]

    def figures(names: Sequence[str]) -> str:
        return listed(f"{n}s at {stated_in(forms[n], 'accuracy')}" for n in names)

    def briefly(names: Sequence[str]) -> str:
        accuracies = listed(number(forms[name].accuracy) for name in names)
        return f"Trained on all forms, a probe reads {listed(f'{name}s' for name in names)} (test accuracy {accuracies})"

    if len(passed) == len(DERIVED_FORMS):
        return (
            "yes",
            f"One probe reads {figures(passed)}, and on both compounds it beats knowing one clause.",
            f"{briefly(passed)}.",
        )
    if passed:
        shortfalls: dict[str, Sequence[str]] = {
            "could not be tested": [form for form in DERIVED_FORMS if form not in forms],
            f"do not reach {USEFUL:.2f} with an interval above chance": [
                form for form in forms if form not in read
            ],
            "are read no better than one clause would allow": [form for form in read if form not in passed],
        }
        rest = [f"{listed(f'{n}s' for n in names)} {what}" for what, names in shortfalls.items() if names]
        others = listed(f"{form}s" for form in DERIVED_FORMS if form not in passed)
        return (
            "partly",
            f"One probe reads {figures(passed)}, but {', and '.join(rest)}.",
            f"{briefly(passed)}, but not clearly {others}. A form must reach {USEFUL:.2f}, and a compound must beat "
            "a reader of one clause.",
        )
    if read:
        return (
            "unclear",
            (
                f"The probe reads {figures(read)}, but knowing one clause would do as well, and on negations it is "
                f"not shown to reach {USEFUL:.2f} with an interval above chance."
            ),
            f"A probe is not shown to read negations (that takes {USEFUL:.2f}), nor more than one clause of a compound.",
        )
    found = (together.accuracy, together.low, together.high)
    if is_ruled_out(together.high, together.rows):
        return (
            "no",
            (
                f"Trained on all forms, the probe's accuracy on {listed(f'{form}s' for form in forms)} is "
                f"{interval(*found)}, which rules out {USEFUL:.2f}."
            ),
            f"Test accuracy on negations and compounds is {interval(*found)}, and chance is 0.50.",
            f"Even when trained on them, a probe does not read {listed((f'{form}s' for form in forms), conjunction='or')}.",
        )
    return too_few("accuracy outside affirmatives", together.rows, *found)


def warnings(tables: Tables) -> Iterator[Caveat]:
    for row in tables.get("negation", pd.DataFrame()).itertuples():
        if (row.trained_on, row.form) == ("affirmative", "negation") and row.high < CHANCE:
            yield Caveat(
                row.kind,
                "A probe trained only on affirmatives is reversed on negations: it reads true ones as false.",
                topic="negations",
                evidence="negation",
                rows={"trained_on": "affirmative", "form": "negation"},
            )
