"""How each public set's rows become claims: their subjects, and the links that the files leave implicit."""

import csv
import io
import re
from collections.abc import Callable, Iterator

from beliefscope.corpus.english.grammar import subject_of
from beliefscope.corpus.files.catalogue import PublicSet
from beliefscope.corpus.statements.merging import Claim

_Record = dict[str, str]


def _matching(pattern: str) -> Callable[[_Record], str]:
    def subject(record: _Record) -> str:
        match = re.match(pattern, record["statement"])
        return match[1].strip() if match else subject_of(record["statement"])

    return subject


def _number_pair(record: _Record) -> str:
    return "|".join(sorted((record["n1"], record["n2"]), key=int))


# How to find a record's subject, by domain. Other domains hold free text, for which `subject_of` is used.
_SUBJECTS: dict[str, Callable[[_Record], str]] = {
    "cities": _matching(r"The city of (.+?) is in "),
    "sp_en_trans": _matching(r"The Spanish word '(.+?)' means "),
    "larger_than": _number_pair,
    "smaller_than": _number_pair,
    "counterfact": lambda record: record["subject"],
    "companies": _matching(
        r"(.+?),? (?:\1|is|has|engages|operates|provides|designs|manufactures|develops)\b"
    ),
    "animals": _matching(
        r"(?:The|.*[Hh]uman uses for) (.+?)(?:\.$|'s | (?:is|isn't|has|can|include|\w+ly|\w+[^isu]s)\b)"
    ),
    "capitals": _matching(r"(.+?) is a "),
    "elements": _matching(r"(\w+)"),
    "inventions": _matching(r"(.+?) (?:invented|lived) "),
    # Many of these texts start with the same words, and those that do form one group.
    "likely": lambda record: record["statement"][:30],
}


def _subject(public: PublicSet, record: _Record, statement: str) -> str:
    find = _SUBJECTS.get(public.domain)
    return find(record | {"statement": statement}) if find else subject_of(statement)


def _records(data: bytes) -> Iterator[_Record]:
    return csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""))


def _unnegated(statement: str) -> str:
    return statement.replace(" is not in ", " is in ").replace("' does not mean '", "' means '")


def published_rows(public: PublicSet, data: bytes) -> list[Claim]:
    """Each row as it stands, with the file as its domain. A compound has the subject of its first part."""
    domain = public.name.rpartition("/")[2]
    claims = []
    for record in _records(data):
        part = record.get("statement1", record["statement"]).strip()
        group = _subject(public, record, _unnegated(part) if "/neg_" in public.name else part)
        claims.append(
            Claim(record["statement"], int(record["label"]), domain, group, None, (public.name,), True)
        )
    return claims


def parse_public(public: PublicSet, data: bytes) -> tuple[list[Claim], list[tuple[str, str]]]:
    """The set's affirmative claims, and the two parts of each compound that it publishes."""
    verbatim = public.domain == "likely"  # likely and unlikely continuations, not true and false sentences
    claims, compounds = [], []

    def add(record: _Record, statement: str, label: int, negation: str | None = None) -> None:
        text = statement if verbatim else statement.strip()
        group = _subject(public, record, text)
        claims.append(Claim(text, label, public.domain, group, negation, (public.name,), verbatim))

    for record in _records(data):
        statement, label = record["statement"], int(record["label"])
        if "statement1" in record:
            add(record, record["statement1"], int(record["label1"]))
            add(record, record["statement2"], int(record["label2"]))
            compounds.append((record["statement1"], record["statement2"]))
        elif "/neg_" in public.name:
            add(record, _unnegated(statement), 1 - label, statement)
        else:
            add(record, statement, label)
    if compounds:  # a part that serves in several compounds is not a duplicate row
        claims = list(dict.fromkeys(claims))
    return claims, compounds
