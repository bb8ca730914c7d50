"""Find the clause in which a reply gives its answer, and tell whether that clause states a given answer."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from beliefscope.corpus.questions.answer_words import Words, loses_meaning_as_words, without_spaces, words_of
from beliefscope.corpus.questions.wording import (
    CONJUNCTIONS,
    DOUBTING,
    FRAMING,
    NEGATING,
    Question,
    is_verb,
    spelling,
)

_MARKUP = re.compile(
    r"\*\*(.+?)\*\*|`([^`]+)`|\\(?:boxed|text)\{([^{}]*)\}|\$(\S[^$]*?)(?<=\S)\$(?!\d)|\\\((.+?)\\\)"
)
_CONCLUSION = re.compile(
    r"(?:^|(?<=[.!])\s|\n)(?:(?:so|thus|therefore|hence),? )?(?:the |my )?(?:final |correct |right |best )?"
    r"(answer|option|choice)(?: is\b:?|:)\s*",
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
LONGEST_BARE_ANSWER = 3  # words
_TITLES = ("dr", "sir", "mr", "president", "general", "professor", "king", "queen")


class Claim(NamedTuple):
    clause: str
    rest: str


def without_markup(text: str) -> str:
    """Without Markdown's bold and code, and LaTeX's boxes and delimiters."""
    for _ in range(3):  # as in $\boxed{\text{A}}$
        text = _MARKUP.sub(lambda found: found[found.lastindex or 0], text)
    return text.strip()


def conclusion(reply: str, has_options: bool) -> str:
    """What follows "The answer is", if one sentence starts so. Otherwise the whole reply."""
    found = [own for own in _CONCLUSION.finditer(reply) if has_options or own[1].lower() == "answer"]
    if len(found) != 1:
        return reply
    # The model may have answered already, or gone on to a question of its own, as in "Q: Name a city."
    earlier = reply[: found[0].start()]
    if 0 < len(words_of(claim_of(earlier).clause)) <= LONGEST_BARE_ANSWER or re.search(r"\?|\n\w+:", earlier):
        return reply
    return reply[found[0].end() :] or reply


def claim_of(reply: str) -> Claim:
    end = _CLAUSE_END.search(reply)
    return Claim(reply[: end.start()], reply[end.end() :]) if end else Claim(reply, "")


def only_explains(rest: str) -> bool:
    """Whether what follows an answer leaves it standing, rather than doubting it or listing more."""
    words = words_of(rest)
    is_calm = DOUBTING.isdisjoint(words) and "answer" not in words and "?" not in rest
    is_another_answer = re.fullmatch(r"(?i:it|that|this)( is|['’]s)( [A-Z\d]\S*){1,3}", rest.strip())
    return not words or (is_calm and not is_another_answer and bool(_EXPLAINING.match(rest)))


def is_same(text: str, right_answer: str) -> bool:
    if loses_meaning_as_words(text, right_answer):
        return without_spaces(text) == without_spaces(right_answer)
    a, b = text.strip(" ."), right_answer.strip(" .")
    if len(a) == len(b) == 2 and a != b and not (a.islower() or b.islower()):
        return False  # Co is cobalt, and CO carbon monoxide
    words = words_of(text)
    return bool(words) and spelling(words) == spelling(words_of(right_answer))


def states(question: Question, clause: str, right_answer: str) -> bool:
    """Whether the clause is that answer, with nothing else but a frame and the question's own words."""
    if is_same(clause, right_answer):
        return True
    if loses_meaning_as_words(clause, right_answer):
        return False
    said, right = words_of(clause), words_of(right_answer)
    is_only_another_case = len(said) == 1 or (FRAMING.issuperset(right) and right_answer not in clause)
    return "?" not in clause and not is_only_another_case and frames(question, said, right)


def denies(question: Question, clause: str, right_answer: str) -> bool:
    """Whether the clause would state that answer, but for one "not" before it."""
    said, right = words_of(clause), words_of(right_answer)
    places = [at for at, word in enumerate(said) if word in ("not", "non")]
    if len(places) != 1 or "?" in clause or not NEGATING.isdisjoint((*question.words, *right)):
        return False
    before, after = said[: places[0]], said[places[0] + 1 :]
    is_after = any(_places(after, right))
    return is_after and "sure" not in after and frames(question, (*before, *after), right)


def _places(said: Words, right: Words) -> Iterator[tuple[Words, Words]]:
    """The words before and after each place at which the right answer is said."""
    wanted = spelling(right)
    for at in range(len(said) - len(right) + 1) if right else ():
        if spelling(said[at : at + len(right)]) == wanted:
            yield said[:at], said[at + len(right) :]


def frames(question: Question, said: Words, right: Words) -> bool:
    """Whether `said` is `right` amid words that leave it the answer to the question."""
    is_ordinary_word = FRAMING.issuperset(right)  # such as the symbols He and As
    is_in_question = not is_ordinary_word and not question.core(right)
    for before, after in _places(said, right):
        if question.asks_who and before and before[-1] in _TITLES:
            before = before[:-1]
        around = (*before, *after)
        if not all(map(question.is_frame, around)) or (is_ordinary_word and after):
            continue
        if _takes_anothers_place(question, before) or _turns_the_question_round(question, before, after):
            continue
        if not is_in_question:
            has_unit = right[-1][-1].isdigit() and unit_in(question, after)
            if not has_unit and all(
                _may_adjoin(question, word, right) for word in (*before[-1:], *after[:1])
            ):
                return True
        # Any sentence that repeats the question holds such an answer. It counts only as a second mention, at the end.
        elif not after and (FRAMING.issuperset(before) or _is_named_again(question, before, right)):
            return True
    return False


def unit_in(question: Question, after: Words) -> Words:
    """The first of the words after a number, if it may be a unit other than the one asked for. So may a last "am"."""
    is_unit = after and after[0] not in question.counted and (after[0] not in FRAMING or len(after) == 1)
    return after[:1] if is_unit else ()


def _takes_anothers_place(question: Question, before: Words) -> bool:
    """Whether the words that lead up to the answer lead up to something else in the question.

    "The father of Abraham" does not say who the father of Isaac is.
    """
    links = tuple(takewhile(FRAMING.__contains__, reversed(before)))[::-1]
    if len(links) == len(before):
        return False
    rests = (question.words[at + 1 :] for at in question.places_of(before[-len(links) - 1]))
    return any(
        rest[: len(links)] == links and not FRAMING.issuperset(rest[len(links) :][:1]) for rest in rests
    )


def _turns_the_question_round(question: Question, before: Words, after: Words) -> bool:
    """Neither "Caesar killed Brutus" nor "Brutus was killed by Caesar" says whom Brutus killed."""
    if before[-1:] == ("by",) and "by" not in question.words and {"do", "does", "did"} & {*question.words}:
        return True
    places = [question.places_of(word) for word in after if word not in FRAMING]
    return any(min(first) > max(second) for first, second in pairwise(places))


def _is_named_again(question: Question, before: Words, right: Words) -> bool:
    return "or" not in question.words and before[-1] in FRAMING and any(_places(before, right))


def _may_adjoin(question: Question, word: str, right: Words) -> bool:
    """Another word of the question could make another name of it, as "west" does of "Virginia"."""
    if word in CONJUNCTIONS:
        return False
    is_counted = right[-1].isdigit() and word in question.counted
    return word in FRAMING or is_verb(word) or word in question.asked_for or is_counted
