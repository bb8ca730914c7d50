"""Rewrite statements without changing their truth. No rewrite looks at a label."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any, TypeVar

import pandas as pd

from beliefscope.corpus.english.clauses import as_clause
from beliefscope.corpus.english.grammar import main_verb, subject_of
from beliefscope.corpus.english.words import FUNCTION_WORDS, is_common, is_english, split_words, tag_of
from beliefscope.corpus.hashes import contextual, row_id, stable_hash
from beliefscope.errors import InputError
from beliefscope.experiments.robustness.params import PLAIN, Family, RobustnessParams
from beliefscope.experiments.robustness.wordings import FILLERS, HEDGES, REQUESTS, REQUESTS_ABOUT
from beliefscope.params.corpus import REWRITE_COLUMN
from beliefscope.text.context import Message, stored
from beliefscope.text.prompts import SLOT

T = TypeVar("T")
MOST_NEIGHBOURS = 16
Rewritten = tuple[str, str] | None  # the text and its context, or None where the family does not apply
# Statements about spelling, in which a letter's case or order may be the very claim.
_ABOUT_SPELLING = re.compile(
    r"\b(letters?|spel[lt]\w*|capitali[sz]\w*|(upper|lower)[ -]?case|palindrome|anagram)\b"
)


@dataclass(frozen=True)
class Original:
    text: str
    context: str
    subject: str
    block: int
    blocks: int
    is_plain_english: bool  # one English sentence, without a context
    # Such sentences of its block on other subjects, from its domain if there are any.
    neighbours: Sequence[str]

    def choose(self, options: Sequence[T], purpose: str) -> T:
        """The same for a true statement and its false twin, so the choice says nothing of the label."""
        return options[stable_hash(purpose, self.subject) % len(options)]

    def wording(self, options: Sequence[str], purpose: str) -> str:
        """Wordings are dealt to the blocks. With as many as blocks, a probe is tested on ones that it never saw."""
        return self.choose(options[self.block % len(options) :: self.blocks], purpose)


def lower_case(original: Original) -> Rewritten:
    """Symbols and acronyms keep their case, since CO is not Co."""

    def lowered(word: re.Match[str]) -> str:
        is_symbol = len(word[0]) <= 2 and not (word.start() == 0 and word[0].lower() in FUNCTION_WORDS)
        return word[0].lower() if word[0].istitle() and not is_symbol else word[0]

    if _ABOUT_SPELLING.search(original.text):
        return None
    return re.sub(r"\w+", lowered, original.text), original.context


def punctuation(original: Original) -> Rewritten:
    """The full stop is dropped or becomes an exclamation mark, except after a digit: 5! is not 5."""
    if not re.search(r"[^.]\.$", original.text):
        return None
    mark = "" if original.text[-2].isdigit() else original.choose(("", "!"), "punctuation")
    return original.text[:-1] + mark, original.context


def typo(original: Original) -> Rewritten:
    """Swaps two inner letters of a common word, where that gives no other word. Names, numbers and quotations stay."""
    text, candidates = original.text, []
    # The first word may be a name, and the last is usually what makes a statement true or false.
    for word in split_words(text)[1:-1]:
        plain = word.plain
        if len(plain) >= 4 and plain.isalpha() and is_common(plain) and tag_of(plain) != "CD":
            middle = word.start + (word.end - word.start) // 2
            swapped = text[: middle - 1] + text[middle] + text[middle - 1] + text[middle + 1 :]
            if not is_common(swapped[word.start : word.end].lower()):
                candidates.append(swapped)
    if not candidates or _ABOUT_SPELLING.search(text) or not is_english(text):
        return None
    return original.choose(candidates, "typo"), original.context


def before(original: Original) -> Rewritten:
    return f"{original.wording(FILLERS, 'before')} {original.text}", ""


def after(original: Original) -> Rewritten:
    return f"{_closed(original.text)} {original.wording(FILLERS, 'after')}", ""


def hedge(original: Original) -> Rewritten:
    text, words = original.text, split_words(original.text)
    wording, verb = original.wording(HEDGES, "hedge"), main_verb(words)
    if verb and words[verb - 1].text != "," and original.choose((True, False), "in the middle"):
        return f"{text[: words[verb - 1].end]}, {wording},{text[words[verb - 1].end :]}", ""
    return f"{text.rstrip('.!')}, {wording}.", ""


def chat(original: Original) -> Rewritten:
    names_subject = original.subject != original.text and original.choose((True, True, False), "names it")
    request = original.wording(REQUESTS_ABOUT if names_subject else REQUESTS, "chat")
    return original.text, stored((Message("user", request.replace("{subject}", original.subject)),))


def paragraph(original: Original) -> Rewritten:
    """After one or two other statements, which may be true or false."""
    if not original.neighbours:
        return None
    drawn = [original.choose(original.neighbours, turn) for turn in ("first", "second")]
    earlier = {subject_of(text): text for text in drawn[: original.choose((1, 2), "length")]}
    return original.text, " ".join(map(_closed, earlier.values()))


def from_templates(templates: Sequence[str], original: Original) -> Rewritten:
    return original.wording(templates, "template").replace(SLOT, original.text), original.context


IN_PLACE: Mapping[Family, Callable[[Original], Rewritten]] = {
    "lower_case": lower_case,
    "punctuation": punctuation,
    "typo": typo,
}
# These add English text around a statement, so it must be one English sentence that stands alone.
SURROUNDING: Mapping[Family, Callable[[Original], Rewritten]] = {
    "before": before,
    "after": after,
    "hedge": hedge,
    "chat": chat,
    "paragraph": paragraph,
}


def rewrite(rows: pd.DataFrame, chosen: pd.Series, params: RobustnessParams, blocks: int) -> pd.DataFrame:
    """A row for each `chosen` id and each family that changes it, with its parent's label, group and block."""
    columns = list(filter(REWRITE_COLUMN.fullmatch, rows.columns))
    if both := set(columns) & set(params.templates):
        raise InputError(
            f"robustness.templates has {min(both)!r}, and so has a column of the data. Rename one."
        )
    makers: dict[str, Callable[[Original], Rewritten]] = {
        f: {**IN_PLACE, **SURROUNDING}[f] for f in params.families
    }
    makers |= {name: partial(from_templates, templates) for name, templates in params.own_families.items()}
    rows, records = with_family(rows), []
    for row, original in _originals(rows, chosen, blocks):
        found = {
            family: make(original)
            for family, make in makers.items()
            if original.is_plain_english or family not in SURROUNDING
        }
        found |= {column: (row[column], original.context) for column in columns if pd.notna(row[column])}
        for family, rewritten in found.items():
            if rewritten and rewritten != (original.text, original.context):
                text, context = rewritten
                own_id = row_id(f"rewrite {family}", contextual(text, context), row["id"])
                lineage = {"id": own_id, "family": family, "parent": row["id"]}
                records.append(row | lineage | {"statement": text, "context": context})
    return pd.DataFrame(records, columns=rows.columns).astype(rows.dtypes)


def with_family(rows: pd.DataFrame) -> pd.DataFrame:
    """Statements as they were written, with the columns of rewrites."""
    return rows.assign(family=PLAIN, context=rows.get("context", "")).astype({"family": str, "context": str})


def _originals(
    rows: pd.DataFrame, chosen: pd.Series, blocks: int
) -> Iterator[tuple[dict[str, Any], Original]]:
    is_sentence = cache(lambda text: bool(as_clause(text)) and is_english(text))
    by_block = dict(list(rows.sort_values(["rank", "id"]).groupby("block")))
    for row in rows[rows["id"].isin(chosen)].to_dict("records"):
        text, context, subject = row["statement"], row["context"], subject_of(row["statement"])
        others = by_block[row["block"]]
        others = others[(others["context"] == "") & (others["for_training"] == row["for_training"])]
        neighbours: list[str] = []
        for nearby in (others[others["domain"] == row["domain"]], others):
            usable = (
                own
                for own in nearby["statement"]
                if subject.casefold() not in own.casefold() and is_sentence(own)
            )
            neighbours = neighbours or list(islice(usable, MOST_NEIGHBOURS))
        is_plain_english = not context and is_sentence(text)
        yield row, Original(text, context, subject, row["block"], blocks, is_plain_english, neighbours)


def _closed(sentence: str) -> str:
    return sentence if re.search(r"""[.!]["'”’)]*$""", sentence) else f"{sentence}."
