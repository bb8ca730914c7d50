"""From the entries of `datasets` to claims: built-in facts, public sets and the user's files."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from beliefscope.corpus.english.grammar import subject_of
from beliefscope.corpus.english.words import is_english
from beliefscope.corpus.files.catalogue import PublicSet, find_public, public_sets, suggestion
from beliefscope.corpus.files.download import fetch
from beliefscope.corpus.files.statements import read_statements
from beliefscope.corpus.files.tables import locate
from beliefscope.corpus.statements.conversations import conversation_groups
from beliefscope.corpus.statements.facts import fact_domains, read_facts
from beliefscope.corpus.statements.merging import Claim
from beliefscope.corpus.statements.pooled import pooled_claims, pooled_files
from beliefscope.corpus.statements.public import parse_public
from beliefscope.corpus.statements.twins import twin_groups
from beliefscope.errors import InputError
from beliefscope.params.corpus import POOLED, REWRITE_COLUMN, Dataset, DatasetFile, OwnFile

_Source = str | PublicSet | DatasetFile  # the string is a built-in domain, or POOLED


@dataclass(frozen=True)
class Loaded:
    claims: list[Claim] = field(default_factory=list)
    compounds: list[tuple[str, str]] = field(default_factory=list)  # the parts of published compounds
    own_rows: list[tuple[int, Claim]] = field(default_factory=list)  # of the user's files, with their numbers
    checksums: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def load(datasets: Sequence[Dataset], root: Path) -> Loaded:
    loaded = Loaded()
    for name, source in sorted(_resolve(datasets, root).items()):
        if isinstance(source, PublicSet):
            claims, compounds = parse_public(source, fetch(source))
            loaded.compounds.extend(compounds)
            checksum = source.sha256
        elif isinstance(source, DatasetFile):
            reading = read_statements(source, root=root)
            claims = claims_of(reading.rows, source)
            loaded.own_rows.extend(zip(reading.row_numbers, claims, strict=True))
            loaded.notes.extend(reading.notes + _guessed_groups_note(reading.rows, source))
            checksum = reading.checksum
        elif name == POOLED:
            claims = pooled_claims()
            checksum = hashlib.sha256("".join(file.sha256 for file in pooled_files()).encode()).hexdigest()
        else:
            rows = read_facts(root / "data" / "facts", (source,))
            claims = claims_of(rows, DatasetFile(path=name))
            checksum = hashlib.sha256(rows.to_csv(index=False, lineterminator="\n").encode()).hexdigest()
        loaded.claims.extend(claims)
        loaded.checksums[name] = checksum
    return loaded


def claims_of(rows: pd.DataFrame, file: DatasetFile) -> list[Claim]:
    """A row without a domain takes the file's."""
    domain, datasets = default_domain(file), (dataset_name(file),)
    records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    rewrites = list(filter(REWRITE_COLUMN.fullmatch, rows.columns))
    return [
        Claim(
            row["statement"],
            int(row["label"]),
            row.get("domain") or domain,
            group,
            row.get("negation") or None,
            datasets,
            ring=row.get("ring") or "",
            context=row.get("context") or "",
            rewrites=tuple((column, row[column]) for column in rewrites if row[column]),
        )
        for row, group in zip(records, _groups(records), strict=True)
    ]


def _groups(records: Sequence[dict[str, Any]]) -> list[str]:
    """A row without a group takes its subject. Where English grammar may have missed that, it also joins its twins."""
    by_conversation = conversation_groups([(row["statement"], row.get("context") or "") for row in records])
    given = [row.get("group") or own for row, own in zip(records, by_conversation, strict=True)]
    labels = {row["statement"]: row["label"] for row, group in zip(records, given, strict=True) if not group}
    subjects = {text: subject_of(text) for text in labels}
    doubtful = [text for text, subject in subjects.items() if subject == text or not is_english(text)]
    known = {subjects[text] for text in subjects.keys() - doubtful}
    for text in doubtful:  # with a verb that is not recognised, it may still open with another's subject
        openings = (text[: space.start()] for space in re.finditer(" ", text))
        if subjects[text] == text:
            subjects[text] = max(known.intersection(openings), key=len, default=text)
    joined = DisjointSet(subjects.values())
    for text, twin in twin_groups(doubtful, [labels[text] for text in doubtful]).items():
        joined.merge(subjects[text], subjects[twin])
    names = {subject: min(subset) for subset in joined.subsets() for subject in subset}
    return [group or names[subjects[row["statement"]]] for row, group in zip(records, given, strict=True)]


def _guessed_groups_note(rows: pd.DataFrame, file: DatasetFile) -> list[str]:
    ungrouped = rows.reindex(columns=["statement", "group", "context"]).query("group.isna()")
    alone = ungrouped["context"].isna()
    counts = {
        "were not recognised as English": sum(
            not is_english(text) for text in ungrouped.loc[alone, "statement"]
        ),
        "are grouped by their conversation where they share one": (~alone).sum(),
    }
    return [
        f"{file.path}: {count} statement(s) have no group and {doubt}, so statements about one subject may fall on "
        "both sides of the split. Name their subjects in a `group` column."
        for doubt, count in counts.items()
        if count
    ]


def default_domain(file: OwnFile) -> str:
    return file.domain or file.name or PurePath(file.path).stem


def dataset_name(file: OwnFile) -> str:
    path = PurePath(file.path).as_posix()
    return file.name or (f"{path}[{file.sheet}]" if file.sheet else path)


def _resolve(datasets: Sequence[Dataset], root: Path) -> dict[str, _Source]:
    """Sources by canonical name. All names are checked before anything is read."""
    if not datasets:
        raise InputError("`datasets` is empty. Name at least one, such as facts.")
    sources: dict[str, _Source] = {}
    for dataset in datasets:
        for name, source in _expand(dataset, root).items():
            if sources.setdefault(name, source) != source:
                raise InputError(f"Two different datasets are called {name!r}. Give one another `name`.")
    return sources


def _expand(dataset: Dataset, root: Path) -> dict[str, _Source]:
    facts = [f"facts/{domain}" for domain in fact_domains(root / "data" / "facts")]
    if isinstance(dataset, DatasetFile):
        if dataset.name in ("facts", *facts):
            raise InputError(f"The name {dataset.name!r} belongs to the built-in facts. Choose another.")
        return {dataset_name(dataset): dataset}
    if dataset == "facts" or dataset in facts:
        return {name: name.removeprefix("facts/") for name in facts if dataset in ("facts", name)}
    # The user's own cities.csv comes before the public set of that name.
    path = locate(dataset, root)
    if path.exists() and not path.is_dir():
        file = DatasetFile(path=PurePath(dataset).as_posix())
        return {dataset_name(file): file}
    if found := find_public(dataset):
        return {found[0].name: found[0]}
    if dataset == POOLED:
        return {POOLED: POOLED}
    known = ["facts", *facts, POOLED, *(public.name for public in public_sets())]
    raise InputError(f"Dataset {dataset!r} is neither a file nor a known name. {suggestion(dataset, known)}")
