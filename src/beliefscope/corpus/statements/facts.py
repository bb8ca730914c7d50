"""The built-in corpus: true and false statements, made from tables of facts.

Subjects trade objects in small rings, nearly always of two: Lyon takes Osaka's country and Osaka takes
Lyon's. So within a ring every word is as often true as false.
"""

import csv
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import pandas as pd

from beliefscope.errors import InputError

DOMAINS: tuple[str, ...] = (
    "cities",
    "elements",
    "animals",
    "spanish",
    "inventors",
    "companies",
    "numbers",
    "general",
)

_COLUMNS = ["statement", "label", "domain", "group", "negation", "ring"]
_Row = tuple[str, int, str, str, str, str]

_NUMBER_PAIRS = 80
_BELOW_TWENTY = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"


@dataclass(frozen=True, order=True)
class _Relation:
    table: Path
    name: str  # empty where the table holds one relation
    affirmative: str
    negated: str


@dataclass(frozen=True)
class _Fact:
    object: str
    ruled_out: frozenset[str]  # the object itself, and those listed as never false


_Facts = dict[str, dict[_Relation, _Fact]]  # by subject


def fact_domains(folder: Path) -> tuple[str, ...]:
    """The built-in domains, and any that the user has added to `templates.csv`."""
    path = folder / "templates.csv"
    return tuple(dict.fromkeys([*_read_templates(path), "numbers"])) if path.is_file() else DOMAINS


def read_facts(folder: Path, domains: Sequence[str] = DOMAINS) -> pd.DataFrame:
    """One true and one false statement for each row of the tables in `folder`.

    Columns: `statement`, `label`, `domain`, `group` (the bare subject), `negation`, and `ring` (the groups
    that traded objects, joined by "|"). If a split keeps each ring on one side, wording does not predict the
    label. If it divides a ring, a word that is true in training is false in testing, so TF-IDF falls below chance.
    """
    relations = _read_templates(folder / "templates.csv")
    rows: list[_Row] = []
    for domain in dict.fromkeys(domains):
        if domain == "numbers":
            rows += _number_comparisons()
        elif domain in relations:
            rows += _statements(domain, _read_tables(relations[domain]))
        else:
            known = ", ".join(sorted({*relations, "numbers"}))
            raise InputError(
                f"{folder / 'templates.csv'} has no table for the domain {domain!r}. "
                f"Add a row for it, or choose from: {known}."
            )
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"label": int})


def _statements(domain: str, facts: _Facts) -> Iterator[_Row]:
    for ring in _rings(facts):
        ring_name = "|".join(sorted(map(_without_article, ring)))
        for subject, donor in zip(ring, ring[1:] + ring[:1], strict=True):
            for relation in sorted(facts[subject]):
                for label, owner in ((1, subject), (0, donor)):
                    slots = {"subject": subject, "object": facts[owner][relation].object}
                    statement = _capitalise(relation.affirmative.format(**slots))
                    negation = _capitalise(relation.negated.format(**slots))
                    yield statement, label, domain, _without_article(subject), negation, ring_name


def _rings(facts: _Facts) -> list[list[str]]:
    """Partition the subjects into rings, such that the next subject's objects are false of each subject."""

    def may_take(subject: str, donor: str) -> bool:
        own, offered = facts[subject], facts[donor]
        return own.keys() == offered.keys() and all(offered[r].object not in own[r].ruled_out for r in own)

    # Pairs are tried in hash order. Unlike a shuffle of the subjects, this keeps most pairs when a row is added.
    rings: list[list[str]] = []
    unpaired = set(facts)
    for a, b in sorted(combinations(sorted(facts), 2), key=_pair_hash):
        if a in unpaired and b in unpaired and may_take(a, b) and may_take(b, a):
            rings.append([a, b])
            unpaired -= {a, b}

    # Insert each remaining subject into the smallest ring that has a place for it.
    for subject in sorted(unpaired):
        gaps = (
            (ring, at)
            for ring in sorted(rings, key=len)
            for at in range(len(ring))
            if may_take(ring[at - 1], subject) and may_take(subject, ring[at])
        )
        if (gap := next(gaps, None)) is None:
            tables = ", ".join(sorted({str(relation.table) for relation in facts[subject]}))
            raise InputError(
                f"{tables}: found no false object for {subject!r}. It needs a subject with the same "
                "relations and other objects to trade with: add one, or shorten never_false."
            )
        ring, at = gap
        ring.insert(at, subject)
    return sorted(rings)


def _number_comparisons() -> Iterator[_Row]:
    pairs = sorted(combinations(range(1, 100), 2), key=_pair_hash)[:_NUMBER_PAIRS]
    for low, high in sorted(pairs):
        group = f"{low}|{high}"
        for word, in_order in (("larger", (high, low)), ("smaller", (low, high))):
            for label, (a, b) in ((1, in_order), (0, in_order[::-1])):
                subject, rest = _capitalise(_spell(a)), f"{word} than {_spell(b)}."
                yield f"{subject} is {rest}", label, "numbers", group, f"{subject} is not {rest}", group


def _spell(number: int) -> str:
    if number < 20:
        return _BELOW_TWENTY.split()[number]
    tens, units = divmod(number, 10)
    return _TENS.split()[tens - 2] + (f"-{_spell(units)}" if units else "")


def _pair_hash(pair: tuple[object, object]) -> bytes:
    return hashlib.sha256(f"{pair[0]}|{pair[1]}".encode()).digest()


def _capitalise(text: str) -> str:
    return text[:1].upper() + text[1:]


def _without_article(subject: str) -> str:
    return re.sub(r"^(an?|the) ", "", subject)


def _read_templates(path: Path) -> dict[str, list[_Relation]]:
    relations = defaultdict(list)
    seen = set()
    for where, row in read_fact_table(path, ("domain", "table", "affirmative", "negated")):
        for column in ("affirmative", "negated"):
            if sorted(re.findall(r"\{\w*\}|[{}]", row[column])) != ["{object}", "{subject}"]:
                raise InputError(
                    f"{where}: the {column} template must hold {{subject}} and {{object}} once each, "
                    "and no other braces."
                )
        if row["affirmative"] == row["negated"]:
            raise InputError(f"{where}: the negated template is the same as the affirmative one.")
        if row["domain"] == "numbers":
            raise InputError(f"{where}: the domain 'numbers' is generated. Give this table another domain.")
        table, name = path.parent / row["table"], row.get("relation", "")
        if (table, name) in seen:
            raise InputError(f"{where}: an earlier row has the same table and relation. Keep one.")
        seen.add((table, name))
        relations[row["domain"]].append(_Relation(table, name, row["affirmative"], row["negated"]))
    return relations


def _read_tables(relations: Sequence[_Relation]) -> _Facts:
    facts: _Facts = defaultdict(dict)
    for table in sorted({relation.table for relation in relations}):
        by_name = {relation.name: relation for relation in relations if relation.table == table}
        rows = read_fact_table(table, ("subject", "object"))
        pool = {(row.get("relation", ""), row["object"]) for _, row in rows}
        for where, row in rows:
            name, subject = row.get("relation", ""), row["subject"]
            if name not in by_name:
                raise InputError(f"{where}: the relation {name!r} has no row in templates.csv. Add one.")
            if by_name[name] in facts[subject]:
                raise InputError(f"{where}: {subject!r} is listed twice. Keep one row.")
            never_false = {item.strip() for item in row.get("never_false", "").split("|")} - {""}
            # A misspelt entry would silently let through the very statement that it was meant to stop.
            if unknown := sorted(item for item in never_false if (name, item) not in pool):
                raise InputError(
                    f"{where}: never_false lists {unknown[0]!r}, which is no subject's object. "
                    "Spell it as in the object column, or remove it."
                )
            facts[subject][by_name[name]] = _Fact(row["object"], frozenset({row["object"], *never_false}))
    return dict(facts)


def read_fact_table(path: Path, required: Sequence[str]) -> list[tuple[str, dict[str, str]]]:
    """Pairs of a row's file and line, for use in messages, and its cells by column."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, strict=True)
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if cells]
    except OSError as error:
        raise InputError(f"Cannot read the fact table {path}: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not a UTF-8 CSV file: {error}.") from error
    if len(lines) < 2:
        raise InputError(f"{path} has no rows. It needs a header and rows with: {', '.join(required)}.")
    header = lines[0][1]
    if missing := [column for column in required if column not in header]:
        raise InputError(f"{path} lacks the column {missing[0]!r}. It needs: {', '.join(required)}.")

    rows = []
    for number, cells in lines[1:]:
        where = f"{path}, line {number}"
        if len(cells) != len(header):
            raise InputError(f"{where}: {len(cells)} cells, but the header has {len(header)}.")
        row = dict(zip(header, cells, strict=True))
        if empty := [column for column in required if not row[column]]:
            raise InputError(f"{where}: the {empty[0]} is empty.")
        rows.append((where, row))
    return rows
