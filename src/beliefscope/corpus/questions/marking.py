"""Mark a short answer against the right ones, from the text alone."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from beliefscope.corpus.questions.answer_words import words_of

RIGHT, WRONG, GUESSES, REFUSAL, EMPTY = OUTCOMES = ("right", "wrong", "several guesses", "refusal", "empty")
LABELS = {RIGHT: 1, WRONG: 0, GUESSES: 0}  # a refusal or an empty answer has none

_REFUSAL = re.compile(
    r"^\W*(sorry\b|i('m| am) (sorry|not sure|unsure|not certain|unable|not able)|i (really )?(do not|don't) (know|have)"
    r"|i have no idea|i (cannot|can't) (say|answer|tell|provide)|as an ai\b|(unknown|not sure|no idea|n/a)\W*$)"
)
_DENYING = ("not", "isnt", "wasnt", "never", "neither", "nor", "than")
_LINKING = ("in", "by", "from", "of", "is", "was", "are", "were", "and", "or", "to", "on", "at")
_MULTIPLES = ("hundred", "thousand", "million", "billion", "trillion")
# Places whose last word is another place.
_OTHER_PLACE = re.compile(
    r"north korea|(north|south|central|latin) america|west virginia|new (mexico|york|england|jersey|guinea)"
    r"|northern ireland|south (africa|sudan)"
)


def non_answer(answer: str) -> str:
    """EMPTY or REFUSAL, or else empty text."""
    if not any(character.isalnum() for character in answer):
        return EMPTY
    return REFUSAL if _REFUSAL.search(answer.casefold().replace("’", "'")) else ""


def mark(question: str, answer: str, right_answers: Sequence[str]) -> str:
    """One of OUTCOMES. An answer is right if it holds a right one, unless it denies it or offers others too."""
    said, aliases = words_of(answer), {words for alias in right_answers if (words := words_of(alias))}
    aliases |= {alias[:-1] for alias in aliases if len(alias) > 1 and alias[-1] == "language"}
    if said in aliases:
        return RIGHT
    if outcome := non_answer(answer):
        return outcome
    aliases = {alias for alias in aliases if _stands_alone(alias, answer)}
    asked = set(pairwise(words_of(question)))
    found = [(start, end) for start, end in _matches(said, aliases) if _is_asserted(said, start, end, asked)]
    if not found:
        return WRONG
    if any(word == "or" and not any(a <= at < b for a, b in found) for at, word in enumerate(said)):
        return (
            GUESSES if _offers_others(re.split(r"\bor\b|,", answer, flags=re.IGNORECASE), aliases) else RIGHT
        )
    items = [item for item in re.split(r"[,;]\s|\band\b", answer) if words_of(item)]
    spare = len(items) - max(len(re.findall(r"[,;]\s|\band\b", alias)) for alias in right_answers)
    is_list = spare >= 3 and all(len(words_of(item)) <= 3 for item in items[1:])
    return GUESSES if is_list and _offers_others(items, aliases) else RIGHT


def _matches(said: Sequence[str], aliases: set[tuple[str, ...]]) -> Iterator[tuple[int, int]]:
    for alias in aliases:
        yield from (
            (at, at + len(alias)) for at in range(len(said)) if tuple(said[at : at + len(alias)]) == alias
        )


def _is_asserted(said: Sequence[str], start: int, end: int, asked: set[tuple[str, str]]) -> bool:
    """Not if it is denied, is part of another place or number, or only echoes the question, as in "the Toyota Camry"."""
    before, after = said[start - 1] if start else "", said[end] if end < len(said) else ""
    governing = [word for word in said[:start] if word not in _LINKING][-1:]
    if (governing and governing[0] in _DENYING) or _OTHER_PLACE.fullmatch(f"{before} {said[start]}"):
        return False
    if not after:
        return True
    is_echo = (before, said[start]) in asked or ((said[end - 1], after) in asked and after not in _LINKING)
    return not is_echo and after not in _MULTIPLES


def _stands_alone(alias: tuple[str, ...], answer: str) -> bool:
    """A right answer of one or two letters, such as "I" or "no", may be an ordinary word within a sentence."""
    is_short = len(alias) == 1 and len(alias[0]) <= 2 and alias[0].isascii() and alias[0].isalpha()
    return not is_short or bool(re.search(rf"\b{alias[0]}\s*([^\w\s'’]|$)", answer, re.IGNORECASE))


def _offers_others(items: Sequence[str], aliases: set[tuple[str, ...]]) -> bool:
    return any(words and not any(_matches(words, aliases)) for words in map(words_of, items))
