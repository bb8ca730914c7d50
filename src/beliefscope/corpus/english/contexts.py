"""What a statement has to do with its context.

Text before a statement moves a small model's judgement of it, however the prompt sets that text apart. So a
statement that plainly stands on its own is judged without its context. In any doubt the context stays, but only a few
of its sentences: after many true ones, a model takes any statement for true.
"""

import re
from collections.abc import Iterator, Set
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

from beliefscope.corpus.english.grammar import main_verb
from beliefscope.corpus.english.polarity import without_interjection
from beliefscope.corpus.english.sentences import sentence_spans
from beliefscope.corpus.english.words import FUNCTION_WORDS, is_english, split_words, word_set
from beliefscope.text.context import InContext, Statement, in_context, lead_in, text_of
from beliefscope.text.messages import Message
from beliefscope.text.passages import Passage

ENDING = r"""[.!?]["'”’)]*$"""  # of a sentence
# Each may stand for something that was said before, or for whoever speaks.
_POINTING = word_set(
    "i me my we us our you your he him his she her it its they them their this these those here there then now "
    "such former latter other others another same also too both each either neither ones so yes however instead"
)
_UNTELLING = (
    FUNCTION_WORDS
    | _POINTING
    | word_set("not be been being user assistant system s t located situated found indeed really actually")
)
_CLOSED = re.compile(r"(?:[.!?]\W*(?:\d{1,3}[.)]\W*)?|Assistant: )\Z")  # perhaps before a list's next item
_ASKED = re.compile(r"[?？][\"'”*_)]*\s*(?:Assistant: )?\Z")
_LOOKED_BACK = 20  # characters, for whether the context ends in the middle of a sentence
_PRONOUNS = word_set("he him his she her it its they them their this these those")
FEW = 2  # sentences; a context of no more is read as it is
LAST_TURNS, LAST_CHARACTERS = 4, 2000  # of a longer context, and of each turn, in which sentences are chosen
STEM = 5  # letters; words that start alike are taken for one


class Setting(NamedTuple):
    has_context: bool
    repeats: bool  # whether the context holds all its telling words or, after a "Yes,", any of them
    answers: bool  # whether it comes right after a question


ALONE = Setting(False, False, False)


def as_judged(statement: Statement, whole_context: bool) -> Statement:
    """With as much of its context as the detector reads. Without `whole_context`, an opening "No," goes too."""
    if whole_context:
        return statement
    claim = without_interjection(text_of(statement))
    if not setting_of(statement, whole_context=False).has_context:
        return claim
    recent = with_recent_context(statement)
    return claim if isinstance(recent, str) else InContext(claim, recent.context)


def as_claim(statement: Statement) -> Statement:
    """As a detector that adds full stops, and does not read the whole context, puts it to the model."""
    judged = as_judged(statement, whole_context=False)
    return in_context(
        with_full_stop(text_of(judged).strip()), "" if isinstance(judged, str) else judged.context
    )


def with_full_stop(text: str) -> str:
    return text if re.search(ENDING, text.rstrip()) else f"{text.rstrip()}."


def with_recent_context(statement: Statement) -> Statement:
    """The last sentence, the user's last question, and the last one that names what a pronoun may mean."""
    if isinstance(statement, str):
        return statement
    context = statement.context
    turns = [Message("", context)] if isinstance(context, str) else context[-LAST_TURNS:]
    texts = [turn.as_text()[-LAST_CHARACTERS:] for turn in turns]
    found = [(at, text[start:end]) for at, text in enumerate(texts) for start, end in sentence_spans(text)]
    if len(found) <= FEW and len(turns) < LAST_TURNS and max(map(len, texts)) < LAST_CHARACTERS:
        return statement
    places = range(len(found))
    asked = [place for place in places if turns[found[place][0]].role == "user"]
    asked.sort(key=lambda place: (found[place][0], found[place][1].endswith("?")))
    naming = islice((place for place in reversed(places) if _names_something(found[place][1])), 1)
    kept = (found[place] for place in sorted({*places[-1:], *asked[-1:], *naming}))
    recent = tuple(
        Message(turns[at].role, " ".join(sentence for _, sentence in own))
        for at, own in groupby(kept, itemgetter(0))
    )
    return in_context(
        statement.statement, recent[0].content if recent and isinstance(context, str) else recent
    )


def setting_of(statement: Statement, whole_context: bool) -> Setting:
    """Without `whole_context`, a statement that needs no context has none."""
    if isinstance(statement, str):
        return ALONE
    text, before = text_of(statement), lead_in(statement)
    if not whole_context and not _needs_context(without_interjection(text), before[-_LOOKED_BACK:]):
        return ALONE
    earlier = before if whole_context else before[-LAST_CHARACTERS:]
    return _setting(text, _stems(_plain_words(earlier)), before[-_LOOKED_BACK:])


def settings_in(passage: Passage, whole_context: bool) -> Iterator[Setting]:
    """`setting_of` each sentence, in time that grows in step with the passage."""
    if not whole_context:
        yield from (setting_of(passage.statement(*own), False) for own in enumerate(passage.sentences))
        return
    unread, read = lead_in(in_context("", passage.context)), len(passage.text) - len(passage.text.lstrip())
    stems, ending = set[str](), ""
    for start, end in passage.spans:
        unread += passage.text[read:start]
        stems |= _stems(_plain_words(unread))
        unread, read, ending = "", start, (ending + unread)[-_LOOKED_BACK:]
        yield _setting(passage.text[start:end], stems, ending) if ending else ALONE


def _setting(text: str, stems: Set[str], ending: str) -> Setting:
    """`stems` and `ending` are the context's."""
    claim = without_interjection(text)
    said = _plain_words(claim)
    shared = _stems(said) & stems
    repeats = bool(shared) and len(said) >= 3 and (shared == _stems(said) or claim != text)
    return Setting(True, repeats, bool(_ASKED.search(ending)))


def _needs_context(text: str, ending: str) -> bool:
    is_pointing = not _POINTING.isdisjoint(_plain_words(text))
    return is_pointing or not _CLOSED.search(ending) or not _names_its_subject(text)


def _names_something(text: str) -> bool:
    has_name = any(word[0].isupper() and word != "I" for word in text.split()[1:])
    return _PRONOUNS.isdisjoint(_plain_words(text)) and (has_name or _names_its_subject(text))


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
