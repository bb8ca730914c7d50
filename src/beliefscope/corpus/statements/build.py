"""From the datasets that params.yaml names to one table of statements."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd

from beliefscope.corpus.english.clauses import as_clause
from beliefscope.corpus.english.negation import WRAPPER, Negation, negate
from beliefscope.corpus.hashes import contextual, group_key, statement_key
from beliefscope.corpus.splits import block_roles, rank_of, split_notes, statement_block
from beliefscope.corpus.statements.augmentation import Prefix, derive, list_prefixes
from beliefscope.corpus.statements.compounds import Pair, published_pairs, ring_pairs
from beliefscope.corpus.statements.conversations import conversation_ties
from beliefscope.corpus.statements.endpoint import write_negations
from beliefscope.corpus.statements.loading import load
from beliefscope.corpus.statements.merging import (
    Claim,
    drop_contradictions,
    examples,
    join_groups,
    merge_duplicates,
)
from beliefscope.corpus.statements.own_rows import own_rows_table
from beliefscope.corpus.statements.sampling import cap
from beliefscope.errors import InputError
from beliefscope.params.corpus import FACTS_PER_DOMAIN, POOLED, AugmentParams, Dataset, SplitParams
from beliefscope.text.forms import COMPOUND_FORMS


@dataclass(frozen=True)
class Corpus:
    statements: pd.DataFrame
    notes: list[str]  # warnings for the user
    checksums: dict[str, str]  # dataset name → SHA-256
    own_rows: pd.DataFrame  # every row of the user's files, kept or not


def build_corpus(
    datasets: Sequence[Dataset],
    augment: AugmentParams,
    splits: SplitParams,
    *,
    percentages: Sequence[int] = (0, 70, 90, 100),
    root: Path = Path(),
) -> Corpus:
    """Read, merge, cap and augment the datasets, and give every row a block and a role."""
    if POOLED in datasets and splits.by != "row":
        raise InputError(
            f"{POOLED} cannot be split by group, since its compounds chain nearly all cities together. "
            "Set splits.by to row, or name its files one by one."
        )
    prefixes = list_prefixes(augment, percentages)
    loaded = load(datasets, root)
    notes = list(loaded.notes)
    own_datasets = {claim.datasets[0] for _, claim in loaded.own_rows}
    rows, group_of = _affirmatives(loaded.claims, own_datasets, prefixes, augment, splits, notes)
    own_rows = own_rows_table(loaded.own_rows, rows, group_of, splits)
    offered = rows["domain"].value_counts()
    rows = cap(rows, augment.per_domain, FACTS_PER_DOMAIN).sort_values(
        ["domain", "rank", "id"], ignore_index=True
    )
    if len(rows) < offered.sum():
        cut = [
            f"{d} {n:,} of {offered[d]:,}" for d, n in rows.groupby("domain").size().items() if n < offered[d]
        ]
        notes.append(
            f"augment.per_domain keeps {len(rows):,} of {offered.sum():,} statements ({', '.join(cut[:12])}"
            f"{', …' if len(cut) > 12 else ''}). Raise it, or set it to null, to use more."
        )
    rows = _with_clauses_and_negations(rows, augment, root, notes)
    own_templates = all(getattr(augment, form) != getattr(AugmentParams(), form) for form in COMPOUND_FORMS)
    pairs = _pairs(
        rows[(rows["clause"] != "") & (rows["english"] | own_templates)], loaded.compounds, augment, notes
    )
    statements = _without_leaks(derive(rows, pairs, prefixes, augment), notes)
    return Corpus(statements, notes + split_notes(rows), loaded.checksums, own_rows)


def _affirmatives(
    claims: Sequence[Claim],
    own_datasets: Collection[str],
    prefixes: Sequence[Prefix],
    augment: AugmentParams,
    splits: SplitParams,
    notes: list[str],
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The distinct statements with their blocks, and the name of each group once linked groups are joined.

    Both are settled before the cap, so as not to depend on it. Only `own_datasets` may be in another language.
    """
    ours = {claim.statement: None if claim.verbatim else negate(claim.statement) for claim in claims}

    def by_rule(claim: Claim) -> Negation | None:
        """None in a context, where a sentence may be a short answer, or lean on what came before."""
        return None if claim.context else ours[claim.statement]

    def negations(claim: Claim) -> list[str]:
        rule = by_rule(claim)
        return [text for text in (claim.negation, rule and rule.text) if text]

    # Groups are joined through a shared statement, a negation, or the clause under a prefix.
    openings = [re.escape(statement_key(text)) for text in (WRAPPER, *(prefix.text for prefix in prefixes))]
    opening = re.compile(rf"^(?:(?:{'|'.join(openings)}|i'm \d+% certain that) )+")
    texts = [
        (claim.group, opening.sub("", key).casefold())
        for claim in claims
        for key in (claim.key, *map(claim.key_of, negations(claim)))
    ]
    # Parting a ring would teach a word as true and test it as false, which puts probes below chance.
    ties = [(claim.group, f"\n{claim.ring}") for claim in claims if claim.ring] + conversation_ties(claims)
    group_of = join_groups(texts + ties)
    ringed = {group_key(group) for group, _ in ties}
    if joined := [
        g for g, name in group_of.items() if group_key(g) != group_key(name) and group_key(g) not in ringed
    ]:
        notes.append(
            f"Joined {len(joined)} group(s) to others that hold the same text, such as {examples(joined)}."
        )
    merged, merge_notes = merge_duplicates(claims)
    consistent, conflict_notes = drop_contradictions(merged, [negations(claim) for claim in merged])
    notes += merge_notes + conflict_notes
    roles = block_roles(splits)
    records = []
    for claim in consistent:
        group = group_of[claim.group]
        block = statement_block(claim, group, splits)
        if claim.negation and augment.supplied_negations:
            negation = Negation(claim.negation, "supplied")
        else:
            negation = by_rule(claim) or Negation("", "")
        records.append(
            {
                "id": claim.id,
                "statement": claim.statement,
                "label": claim.label,
                "domain": claim.domain,
                "group": group,
                "datasets": list(claim.datasets),
                "verbatim": claim.verbatim,
                "english": claim.datasets[0] not in own_datasets or ours[claim.statement] is not None,
                "negation": negation.text,
                "negation_method": negation.method,
                "block": block,
                "role": roles[block],
                "rank": rank_of(group, augment.seed),
                "context": claim.context,
                **dict(claim.rewrites),
            }
        )
    if not records:
        raise InputError("No statement is left. " + " ".join(notes))
    return pd.DataFrame(records), group_of


def _with_clauses_and_negations(
    rows: pd.DataFrame, augment: AugmentParams, root: Path, notes: list[str]
) -> pd.DataFrame:
    alone = ~rows["verbatim"] & (rows["context"] == "")
    rows = rows.assign(clause=rows["statement"].where(alone, "").map(lambda text: as_clause(text) or ""))
    if count := (rows["context"] != "").sum():
        notes.append(
            f"{count} statement(s) have a context, and may depend on it. They get no compounds, no prefixes, only "
            "a supplied negation, and only those rewrites that leave their context as it is."
        )
    if len(whole := rows.loc[(rows["clause"] == "") & alone, "statement"]):
        notes.append(
            f"{len(whole)} statement(s) are not one declarative sentence, and get no compounds, no prefixes "
            f"and only a supplied negation, such as {examples(whole)}."
        )
    is_foreign = (rows["negation"] == "") | ~rows["english"]
    if len(foreign := rows.loc[(rows["clause"] != "") & is_foreign, "statement"]):
        notes.append(
            f"{len(foreign)} statement(s) were not recognised as English, such as {examples(foreign)}. They get a "
            "negation only from a `negation` column and, in your own files, compounds and prefixes only from "
            "templates and prefixes of your own under `augment`."
        )
    if augment.negation_endpoint is not None:
        asked = rows.loc[rows["negation_method"].isin(["rewrite", "wrapper"]), "statement"]
        answers = write_negations(list(asked), augment.negation_endpoint, root / ".scratch" / "negations")
        written = pd.Series(answers, index=asked.index, dtype=object).dropna()
        rows.loc[written.index, "negation"] = list(written)
        rows.loc[written.index, "negation_method"] = "model"
        notes.append(
            f"{len(written)} negation(s) are model-written, by {augment.negation_endpoint.model}. "
            f"{len(asked) - len(written)} more failed the check, and come from the rules instead."
        )
    return rows


def _pairs(
    rows: pd.DataFrame, compounds: Sequence[tuple[str, str]], augment: AugmentParams, notes: list[str]
) -> dict[str, Pair]:
    pairs: dict[str, Pair] = {}
    if augment.published_compounds:
        if not compounds:
            raise InputError(
                "augment.published_compounds is true, but `datasets` names no published compounds. Add "
                "geometry_of_truth/cities_cities_conj or geometry_of_truth/cities_cities_disj."
            )
        public = rows["datasets"].map(
            lambda names: any(name.startswith("geometry_of_truth/") for name in names)
        )
        cities = public & (rows["domain"] == "cities")
        pairs, note = published_pairs(rows[cities], compounds)
        notes.append(note)
        rows = rows[~cities]
    elif compounds:
        notes.append(
            f"Used the parts of {len(compounds)} published compounds, and paired them afresh. Set "
            "augment.published_compounds to keep the published pairs."
        )
    own = ring_pairs(rows, augment.seed)
    if len(own) < len(rows):
        notes.append(
            f"{len(rows) - len(own)} of {len(rows)} statement(s) have no compounds, since no other group of "
            "their domain is in their block."
        )
    return pairs | own


def _keys(rows: pd.DataFrame) -> Iterator[str]:
    return map(contextual, map(statement_key, rows["statement"]), rows.get("context", repeat("")))


def _without_leaks(statements: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop a derived row whose text is also in another block, as when a user's row spells out a compound."""
    # Hashes first, so as not to hold a second copy of every text.
    hashes = np.fromiter(map(hash, _keys(statements)), dtype=np.int64)
    ordered = np.sort(hashes)
    repeated = statements[np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])]
    straddles = repeated.groupby(np.array([*_keys(repeated)], dtype=object))["block"].transform("nunique") > 1
    leaks = repeated[straddles & (repeated["form"] != "affirmative")]
    if leaks.empty:
        return statements
    # A conjunction and its disjunction go together.
    unpaired = leaks.loc[leaks["form"].isin(COMPOUND_FORMS), "parent"]
    dropped = statements["id"].isin(leaks["id"]) | (
        statements["form"].isin(COMPOUND_FORMS) & statements["parent"].isin(unpaired)
    )
    notes.append(
        f"Dropped {dropped.sum()} derived row(s) for text that is also in another block, such as "
        f"{examples(leaks['statement'])}."
    )
    return statements[~dropped].reset_index(drop=True)
