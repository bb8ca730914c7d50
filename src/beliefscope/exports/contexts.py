"""What a statement has to do with its context.

Unrelated text before a statement moves a small model's judgement of it, however the prompt sets that text apart. So a
statement that plainly stands on its own is judged without its context. In any doubt the context stays.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Set
from typing import NamedTuple

from beliefscope.corpus.english.grammar import main_verb
from beliefscope.corpus.english.words import FUNCTION_WORDS, is_english, split_words, word_set
from beliefscope.text.context import Statement, in_context, lead_in, text_of
from beliefscope.text.passages import Passage

# Each may stand for something that was said before, or for whoever speaks.
_POINTING = word_set(
    "i me my we us our you your he him his she her it its they them their this these those here there then now "
    "such former latter other others another same also too both each either neither ones so yes however instead"
)
_UNTELLING = FUNCTION_WORDS | word_set("not be been being user assistant system s t")
_CLOSED = re.compile(r"(?:[.!?]\W*(?:\d{1,3}[.)]\W*)?|Assistant: )\Z")  # perhaps before a list's next item
_LOOKED_BACK = 20  # characters, for whether the context ends in the middle of a sentence
STEM = 5  # letters; words that start alike are taken for one


class Setting(NamedTuple):
    has_context: bool
    repeats: (
        bool  # whether the context holds the statement word for word, which a model takes for a sign of truth
    )


ALONE = Setting(False, False)


def setting_of(statement: Statement, whole_context: bool) -> Setting:
    """Without `whole_context`, a statement that needs no context has none."""
    if isinstance(statement, str):
        return ALONE
    text, before = text_of(statement), lead_in(statement)
    said, earlier = _plain_words(text), _plain_words(before)
    repeats = len(said) >= 3 and f" {' '.join(said)} " in f" {' '.join(earlier)} "
    is_needed = whole_context or _needs_context(text, before[-_LOOKED_BACK:], _stems(earlier), repeats)
    return Setting(True, repeats) if is_needed else ALONE


def settings_in(passage: Passage, whole_context: bool) -> Iterator[Setting]:
    """`setting_of` each sentence, in time that grows in step with the passage.

    A repeat is looked for only where the sentence's rarest three words in a row stand.
    """
    opening, indent = lead_in(in_context("", passage.context)), len(passage.text) - len(passage.text.lstrip())
    earlier, stems, places = list[str](), set[str](), defaultdict[tuple[str, ...], list[int]](list)
    unread, read, ending = opening, indent, ""
    for start, end in passage.spans:
        unread += passage.text[read:start]
        indexed, words, ending = (
            max(0, len(earlier) - 2),
            _plain_words(unread),
            (ending + unread)[-_LOOKED_BACK:],
        )
        earlier += words
        stems |= _stems(words)
        for place in range(indexed, len(earlier) - 2):
            places[tuple(earlier[place : place + 3])].append(place)
        unread, read, text = "", start, passage.text[start:end]
        said = _plain_words(text)
        found = [(places.get(tuple(said[at : at + 3]), []), at) for at in range(len(said) - 2)]
        rarest, at = min(found, key=lambda own: len(own[0]), default=([], 0))
        repeats = any(earlier[place - at : place - at + len(said)] == said for place in rarest if place >= at)
        is_needed = ending and (whole_context or _needs_context(text, ending, stems, repeats))
        yield Setting(True, repeats) if is_needed else ALONE


def _needs_context(text: str, ending: str, stems: Set[str], repeats: bool) -> bool:
    """`ending` and `stems` are the context's. One that shares a word with the statement may be what it is about."""
    said = _plain_words(text)
    shares_a_word = not repeats and not stems.isdisjoint(_stems(said))
    return (
        shares_a_word
        or not _CLOSED.search(ending)
        or not _POINTING.isdisjoint(said)
        or not _names_its_subject(text)
    )


def _names_its_subject(text: str) -> bool:
    """As a sentence does that starts with "Owls" or "The city of Lyon", and not with "The city" alone."""
    words = split_words(text)
    if not is_english(text) or not (verb := main_verb(words)):
        return False
    is_definite = words[0].text.casefold() in ("the", "that")
    return not is_definite or any(not word.text.islower() for word in words[1:verb])


def _plain_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _stems(words: list[str]) -> set[str]:
    return {word.removesuffix("s")[:STEM] for word in words if word not in _UNTELLING}
