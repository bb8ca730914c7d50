"""The rows derived from affirmative statements, with their labels and lineage."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from beliefscope.corpus.english.clauses import as_sentence
from beliefscope.corpus.hashes import row_id
from beliefscope.corpus.statements.compounds import Pair, join
from beliefscope.errors import InputError
from beliefscope.params.corpus import REWRITE_COLUMN, AugmentParams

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
    """Each affirmative, then its derived rows. `clause` and `negation` are empty where there is none.

    A statement that is not `english` gets only those prefixes that the user wrote.
    """
    affirmatives = affirmatives.reset_index(drop=True)
    plain = affirmatives.assign(form="affirmative", base_label=affirmatives["label"], negation_method=None)
    forms = [_typed(plain)]

    phi = affirmatives[affirmatives["negation"] != ""]
    forms.append(
        _derived(phi, "negation", phi["negation"], 1 - phi["label"], negation_method=phi["negation_method"])
    )

    phi = affirmatives[affirmatives["id"].isin(list(pairs))]
    partners = [pairs[parent].partner for parent in phi["id"]]
    psi = affirmatives.set_index("id").loc[partners].set_index(phi.index)
    clauses = [
        (other, own) if pairs[parent].partner_first else (own, other)
        for parent, own, other in zip(phi["id"], phi["clause"], psi["clause"], strict=True)
    ]
    for form, template, label in (
        ("conjunction", augment.conjunction, phi["label"] & psi["label"]),
        ("disjunction", augment.disjunction, phi["label"] | psi["label"]),
    ):
        forms.append(_derived(phi, form, [join(template, a, b) for a, b in clauses], label, partner=partners))

    english_prefixes = {*AugmentParams().affirming_prefixes, *AugmentParams().rejecting_prefixes}
    for text, affirms, percent in prefixes:
        is_users = percent is None and text not in english_prefixes
        phi = affirmatives[(affirmatives["clause"] != "") & (affirmatives["english"] | is_users)]
        rows = _derived(
            phi,
            "prefixed",
            [as_sentence(text, clause) for clause in phi["clause"].tolist()],
            phi["label"] if affirms else 1 - phi["label"],
            base_label=phi["label"],
            prefix=text,
            prefix_kind="verbal" if percent is None else "numeric",
            percent=percent,
        )
        forms.append(rows)
    statements = pd.concat(forms).sort_index(kind="stable")
    # These columns are there only if the data has them. Every row still has the index of its affirmative.
    if (affirmatives["context"] != "").any():
        statements["context"] = affirmatives["context"].astype(_TEXT)
    for column in sorted(filter(REWRITE_COLUMN.fullmatch, affirmatives.columns)):
        statements[column] = affirmatives[column].astype(_TEXT)
        statements[column] = statements[column].where(statements["form"] == "affirmative")
    return statements.reset_index(drop=True)


def _derived(
    phi: pd.DataFrame, form: str, statements: Iterable[str], label: pd.Series, **more: object
) -> pd.DataFrame:
    texts = list(statements)
    ids = [row_id(form, text, parent) for text, parent in zip(texts, phi["id"].tolist(), strict=True)]
    rows = phi[_INHERITED].assign(id=ids, statement=texts, form=form, parent=phi["id"])
    return _typed(rows.assign(label=label, base_label=label).assign(**more))


def _typed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.reindex(columns=list(_COLUMNS)).astype(_COLUMNS)
