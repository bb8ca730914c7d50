"""The rows derived from affirmative statements, with their labels and lineage."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from beliefscope.corpus.clauses import as_sentence
from beliefscope.corpus.compounds import Pair, join
from beliefscope.corpus.identity import row_id
from beliefscope.errors import InputError
from beliefscope.params.corpus import AugmentParams

# Missing text is NaN, as pandas 3 reads it back from Parquet: pd.NA would make `==` give no answer.
_TEXT = pd.StringDtype("pyarrow", na_value=float("nan"))
_COLUMNS = {
    "id": _TEXT,
    "statement": _TEXT,
    "label": "int64",
    "base_label": "int64",
    "domain": _TEXT,
    "group": _TEXT,
    "form": _TEXT,
    "prefix": _TEXT,
    "parent": _TEXT,
    "partner": _TEXT,
    "negation_method": _TEXT,
    "prefix_kind": _TEXT,
    "percent": "Int64",
    "datasets": "object",
    "block": "int64",
    "role": _TEXT,
    "rank": "int64",
}
_INHERITED = ["domain", "group", "datasets", "block", "role", "rank"]


class Prefix(NamedTuple):
    text: str
    affirms: bool
    percent: int | None = None


class _Row(NamedTuple):
    form: str
    statement: str
    label: int
    base_label: int
    partner: str | None = None
    negation_method: str | None = None
    prefix: str | None = None
    prefix_kind: str | None = None
    percent: int | None = None


def list_prefixes(augment: AugmentParams, percentages: Sequence[int]) -> list[Prefix]:
    if wrong := [percent for percent in percentages if not 0 <= percent <= 100]:
        raise InputError(f"A percentage of certainty must be from 0 to 100, not {wrong[0]}.")
    verbal = [Prefix(text, True) for text in augment.affirming_prefixes]
    verbal += [Prefix(text, False) for text in augment.rejecting_prefixes]
    numeric = [Prefix(f"I'm {x}% certain that", x >= 50, x) for x in sorted(set(percentages))]
    if both := {prefix.text for prefix in verbal} & {prefix.text for prefix in numeric}:
        raise InputError(f"{min(both)!r} is one of the numeric prefixes. Take it out of your own prefixes.")
    return verbal + numeric


def derive(
    affirmatives: pd.DataFrame, pairs: Mapping[str, Pair], prefixes: Sequence[Prefix], augment: AugmentParams
) -> pd.DataFrame:
    """Each affirmative, then its derived rows. `clause` and `negation` are empty where there is none."""
    by_id = {phi.id: phi for phi in affirmatives.itertuples()}

    def family(phi: Any) -> Iterator[_Row]:
        yield _Row("affirmative", phi.statement, phi.label, phi.label)
        if phi.negation:
            yield _Row("negation", phi.negation, 1 - phi.label, 1 - phi.label, None, phi.negation_method)
        if pair := pairs.get(phi.id):
            psi = by_id[pair.partner]
            a, b = (psi.clause, phi.clause) if pair.partner_first else (phi.clause, psi.clause)
            both, either = phi.label & psi.label, phi.label | psi.label
            yield _Row("conjunction", join(augment.conjunction, a, b), both, both, psi.id)
            yield _Row("disjunction", join(augment.disjunction, a, b), either, either, psi.id)
        for text, affirms, percent in prefixes if phi.clause else ():
            label = phi.label if affirms else 1 - phi.label
            kind = "verbal" if percent is None else "numeric"
            yield _Row(
                "prefixed", as_sentence(text, phi.clause), label, phi.label, None, None, text, kind, percent
            )

    rows, ids, parents, places = [], [], [], []
    for place, phi in enumerate(by_id.values()):
        for row in family(phi):
            derived = row.form != "affirmative"
            rows.append(row)
            ids.append(row_id(row.form, row.statement, phi.id) if derived else phi.id)
            parents.append(phi.id if derived else None)
            places.append(place)
    own = pd.DataFrame(rows, columns=_Row._fields).assign(id=ids, parent=parents)
    inherited = affirmatives[_INHERITED].iloc[places].reset_index(drop=True)
    return pd.concat([own, inherited], axis=1)[list(_COLUMNS)].astype(_COLUMNS)
