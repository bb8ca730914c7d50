"""Find the clause in which a reply gives its answer, and tell whether that clause states a given answer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from beliefscope.corpus.questions.answer_words import Words, words_of
from beliefscope.corpus.questions.wording import (
    CONJUNCTIONS,
    DOUBTING,
    FRAMING,
    NEGATING,
    Question,
    is_verb,
)

_MARKUP = re.compile(
    r"\*\*(.+?)\*\*|`([^`]+)`|\\(?:boxed|text)\{([^{}]*)\}|\$(\S[^$]*?)(?<=\S)\$(?!\d)|\\\((.+?)\\\)"
)
_CONCLUSION = re.compile(
    r"(?:^|(?<=[.!])\s|\n)(?:(?:so|thus|therefore|hence),? )?(?:the |my )?(?:final |correct |right |best )?"
    r"(?:answer|option|choice)(?: is\b:?|:)\s*",
    re.IGNORECASE,
)
# A full stop ends no sentence after an initial or a title.
_CLAUSE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:Dr|Mr|Ms|St|Mt|Jr|Sr))(?<!\bMrs)\.\s+|[!;]\s+|\s*\n\s*"
    r"|, (?=(?:which|who|where|when|with|since) )| (?=because )"
)
_EXPLAINING = re.compile(
    r"(it|this|that|he|she|they|the|which|who|where|when|with|since|because|explanation)\b", re.I
)
_TITLES = ("dr", "sir", "mr", "president", "general", "professor", "king", "queen")


class Claim(NamedTuple):
    clause: str
    rest: str


def without_markup(text: str) -> str:
    """Without Markdown's bold and code, and LaTeX's boxes and delimiters."""
    for _ in range(3):  # as in $\boxed{\text{A}}$
        text = _MARKUP.sub(lambda found: found[found.lastindex or 0], text)
    return text.strip()


def conclusion(reply: str) -> str:
    """What follows "The answer is", if one sentence starts so. Otherwise the whole reply."""
    found = list(_CONCLUSION.finditer(reply))
    # After a question mark, the model may be answering a question of its own.
    if len(found) != 1 or "?" in reply[: found[0].start()]:
        return reply
    return reply[found[0].end() :] or reply


def claim_of(reply: str) -> Claim:
    end = _CLAUSE_END.search(reply)
    return Claim(reply[: end.start()], reply[end.end() :]) if end else Claim(reply, "")


def only_explains(rest: str) -> bool:
    """Whether what follows an answer leaves it standing, rather than doubting it or listing more."""
    words = words_of(rest)
    is_calm = DOUBTING.isdisjoint(words) and "answer" not in words and "?" not in rest
    return not words or (is_calm and bool(_EXPLAINING.match(rest)))


def is_same(question: Question, text: str, right_answer: str) -> bool:
    a, b = text.strip(" ."), right_answer.strip(" .")
    if len(a) == len(b) == 2 and a != b and not (a.islower() or b.islower()):
        return False  # Co is cobalt, and CO carbon monoxide
    words = words_of(text)
    return bool(words) and question.spelling(words) == question.spelling(words_of(right_answer))


def states(question: Question, clause: str, right_answer: str) -> bool:
    """Whether the clause is that answer, with nothing else but a frame and the question's own words."""
    if is_same(question, clause, right_answer):
        return True
    said, right = words_of(clause), words_of(right_answer)
    is_only_another_case = len(said) == 1 or (FRAMING.issuperset(right) and right_answer not in clause)
    return "?" not in clause and not is_only_another_case and _frames(question, said, right)


def denies(question: Question, clause: str, right_answer: str) -> bool:
    """Whether the clause would state that answer, but for one "not" before it."""
    said, right = words_of(clause), words_of(right_answer)
    places = [at for at, word in enumerate(said) if word in ("not", "non")]
    if len(places) != 1 or "?" in clause or not NEGATING.isdisjoint((*question.words, *right)):
        return False
    before, after = said[: places[0]], said[places[0] + 1 :]
    is_after = any(_places(question, after, right))
    return is_after and "sure" not in after and _frames(question, (*before, *after), right)


def _places(question: Question, said: Words, right: Words) -> Iterator[tuple[Words, Words]]:
    """The words before and after each place at which the right answer is said."""
    wanted = question.spelling(right)
    for at in range(len(said) - len(right) + 1) if right else ():
        if question.spelling(said[at : at + len(right)]) == wanted:
            yield said[:at], said[at + len(right) :]


def _frames(question: Question, said: Words, right: Words) -> bool:
    is_ordinary_word = FRAMING.issuperset(right)  # such as the symbols He and As
    is_in_question = not is_ordinary_word and not question.core(right)
    for before, after in _places(question, said, right):
        if before and before[-1] in _TITLES:
            before = before[:-1]
        around = (*before, *after)
        if not all(map(question.is_frame, around)) or (is_ordinary_word and after):
            continue
        if before and before[-1] not in FRAMING and question.words[:2] == ("who", before[-1]):
            continue  # "Napoleon defeated Wellington" does not say who defeated Napoleon
        if not is_in_question:
            if all(_may_adjoin(question, word, right) for word in (*before[-1:], *after[:1])):
                return True
        # Any sentence that repeats the question holds such an answer. It counts only as a second mention, at the end.
        elif not after and (FRAMING.issuperset(before) or _is_named_again(question, before, right)):
            return True
    return False


def _is_named_again(question: Question, before: Words, right: Words) -> bool:
    return "or" not in question.words and before[-1] in FRAMING and any(_places(question, before, right))


def _may_adjoin(question: Question, word: str, right: Words) -> bool:
    """Another word of the question could make another name of it, as "west" does of "Virginia"."""
    if word in CONJUNCTIONS:
        return False
    is_counted = right[-1].isdigit() and question.words[:1] == ("how",) and not word[0].isdigit()
    is_comparison = word in ("over", "under", "than", "after", "before")
    return (
        word in FRAMING or is_verb(word) or word in question.asked_for or (is_counted and not is_comparison)
    )
