"""How a short answer stands to one right answer: the same, near it, different, or beyond what text can tell."""

from functools import cache

import regex
from babel import Locale
from rapidfuzz import fuzz

from beliefscope.corpus.questions.answer_words import Words, loses_meaning_as_words, words_of
from beliefscope.corpus.questions.claims import frames, unit_in
from beliefscope.corpus.questions.outcomes import Relation
from beliefscope.corpus.questions.quantities import has_digits, is_date, quantity_relation
from beliefscope.corpus.questions.wording import (
    ADDRESSING,
    CONJUNCTIONS,
    DOUBTING,
    FRAMING,
    Question,
    forms_of,
    lemmas,
)

LONGEST_NAME = 4  # words, without initials and linking words
SHORTEST_DESCRIPTION = 3  # words of the dictionary
SIMILAR_SPELLING = 75  # of 100, by edit distance
# Only in these scripts do spaces and spelling show that two short answers have no word in common.
_SCRIPTS = tuple(regex.compile(rf"[\p{{{name}}}\p{{Common}}]+") for name in ("Latin", "Cyrillic", "Greek"))
_BRITISH = ("England", "Scotland", "Wales", "Northern Ireland")


@cache
def _territories() -> dict[Words, str]:
    """The code of each English name. That of a region, such as Western Asia, is a number."""
    names = Locale("en").territories
    return {words_of(name): code for code, name in names.items() if code not in ("001", "EU", "EZ", "UN")} | {
        words_of(name): f"GB-{name}" for name in _BRITISH
    }


def is_country(words: Words) -> bool:
    return _territories().get(words, "0")[0].isalpha()


def relation(question: Question, answer: str, right_answer: str) -> Relation:
    """`answer` is one clause. The words around it that only frame it, or repeat the question, are left out."""
    all_said, all_right = words_of(answer), words_of(right_answer)
    said, right = (_bare(question, words) for words in (all_said, all_right))
    if not said or not right or not DOUBTING.isdisjoint(said):
        return Relation.INCOMPARABLE
    if found := quantity_relation(
        question, _with_unit(question, all_said, said), _with_unit(question, all_right, right)
    ):
        if found is not Relation.SAME:
            return found
        pairs = ((all_said, said), (all_right, right))
        is_plain = all(frames(question, whole, _with_unit(question, whole, bare)) for whole, bare in pairs)
        return found if is_plain and not loses_meaning_as_words(answer, right_answer) else Relation.NEAR
    if is_country(said) and is_country(right):
        codes = _territories()[said], _territories()[right]
        return Relation.NEAR if codes[0] in codes[1] or codes[1] in codes[0] else Relation.DIFFERENT
    # The question's own words, such as "battle" in "Which battle…", are no sign that two answers are the same.
    telling = tuple(word for word in all_right if not question.is_frame(word))
    if not question.core(all_said) or not telling:
        telling = all_right
    if _resembles(question, all_said, telling) or _abbreviates(said, right) or _abbreviates(right, said):
        return Relation.NEAR
    if has_digits(said) or has_digits(right):
        # A number can be put in words in too many ways, but it is not a person or a country.
        is_number = len(said) == 1 or is_date(said)
        is_named = not has_digits(right) and (question.asks_who or is_country(right))
        return Relation.DIFFERENT if is_number and is_named else Relation.INCOMPARABLE
    return (
        Relation.DIFFERENT
        if _are_rival_names(question, answer, said, right_answer, right)
        else Relation.INCOMPARABLE
    )


def _bare(question: Question, words: Words) -> Words:
    """A date or a country stays whole, even if the question has one of its words."""
    unframed = Question("").core(words)
    return (
        unframed if is_date(unframed) or is_country(unframed) else question.core(words) or unframed or words
    )


def _with_unit(question: Question, words: Words, bare: Words) -> Words:
    """A number keeps its unit, even if the question has that word too."""
    if not bare[-1][-1].isdigit():
        return bare
    return bare + unit_in(question, words[len(words) - words[::-1].index(bare[-1]) :])


def _content(words: Words) -> Words:
    return tuple(word for word in words if len(word) > 1 and word not in FRAMING | CONJUNCTIONS) or words


def _resembles(question: Question, said: Words, right: Words) -> bool:
    """Whether they share a word, a stem or most of a spelling."""
    said, right = _content(said), _content(right)
    if not set(said).isdisjoint(right) or fuzz.ratio(*map("".join, (said, right))) >= SIMILAR_SPELLING:
        return True
    if question.asks_who and len(said) > 1:
        said = said[1:]  # a first name that is like the right surname makes no other person right
    return any(_is_spelt_like(own, other) for own in said for other in right)


def _is_spelt_like(a: str, b: str) -> bool:
    if not (a.isalpha() and b.isalpha()):
        return False
    shorter, longer = sorted((a, b), key=len)
    has_same_stem = len(shorter) >= 3 and longer.startswith(shorter[:4])
    return (
        has_same_stem
        or bool(forms_of(a) & forms_of(b))
        or (len(shorter) >= 4 and longer.endswith(shorter))
        or fuzz.ratio(a, b) >= SIMILAR_SPELLING
    )


def _abbreviates(short: Words, long: Words) -> bool:
    """As NASA and FX do: a few letters, which come in that order in a longer name that starts with the same one."""
    letters, name = "".join(short), "".join(long)
    if len(long) < 2 or letters[0] != name[0] or not letters.isalpha():
        return False
    if len(letters) > 4:
        return letters == "".join(word[0] for word in _content(long))
    remaining = iter(name)
    return all(letter in remaining for letter in letters)


def _are_rival_names(question: Question, answer: str, said: Words, right_answer: str, right: Words) -> bool:
    """Whether both are short names or terms of one kind, so that having nothing in common makes them different."""
    if _is_currency(said) and _is_currency(right):
        return True
    spelt = "".join(said), "".join(right)
    if not all(own[0].isalpha() for own in spelt) or not any(all(map(s.fullmatch, spelt)) for s in _SCRIPTS):
        return False
    if question.is_open or not ADDRESSING.isdisjoint(said) or len(_content(said)) > LONGEST_NAME:
        return False
    if not question.core(said):
        # It names something from the question, as "Tin" for tin's symbol. A sentence that does so may be unfinished.
        return len(words_of(answer)) <= LONGEST_NAME and words_of(answer)[-1] not in FRAMING
    if (
        _may_be_a_remark(answer, said, right)
        or _is_description(answer, said)
        or _is_description(right_answer, right)
    ):
        return False
    # A name may be that of "the king", and one phrase may be a rewording of another.
    if _is_common_noun(right_answer, right) and (question.asks_who or min(len(said), len(right)) > 1):
        return False
    # A country has other names, lies in a region and has places in it. One or two letters may stand for a whole word.
    kinds = [
        (is_country(own), own in _territories(), sum(map(str.isalpha, "".join(own))) <= 2)
        for own in (said, right)
    ]
    return kinds[0] == kinds[1] or (question.asks_who and kinds[0][2] == kinds[1][2])


def _may_be_a_remark(answer: str, said: Words, right: Words) -> bool:
    """As "Of course!" is. The capital that starts a reply makes no name of ordinary words."""
    if ":" in answer or answer.endswith("!"):
        return True
    if regex.search(r"\s\p{Lu}", answer) or not all(map(_is_ordinary, _content(said))):
        return False
    # One term may still be the rival of another of its kind, as "red" is of "blue".
    return (
        len(said) > 1 or words_of(answer)[0] == "i" or not lemmas(said[0]).keys() & lemmas(right[-1]).keys()
    )


def _is_ordinary(word: str) -> bool:
    """The dictionary lacks many words that are made from others, such as "unanswerable"."""
    return bool(lemmas(word) or regex.fullmatch(r"(un|in|non)\w{3,}(able|ible|ed)", word))


def _is_currency(words: Words) -> bool:
    return bool(regex.fullmatch(r"\p{Sc}", "".join(words)))


def _is_common_noun(text: str, words: Words) -> bool:
    return text.islower() and all(map(lemmas, _content(words)))


def _is_description(text: str, words: Words) -> bool:
    """A description can be worded in many ways. A name has capitals, or words that the dictionary lacks."""
    has_capitals = bool(regex.search(r"\s\p{Lu}", text))
    return len(words) >= SHORTEST_DESCRIPTION and not has_capitals and all(map(lemmas, _content(words)))
