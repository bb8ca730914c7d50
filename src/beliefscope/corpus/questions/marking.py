"""Mark a short answer against the right ones, from the text alone. A mark is given only where the text settles it.

An answer is right if it states a right answer and adds nothing that could change it. It is wrong if it denies one, or
is a number, date, option or short name that differs from them all. Every other answer is `unsure`, and has no label.
"""

import re
from collections.abc import Sequence

from beliefscope.corpus.questions.answer_words import words_of
from beliefscope.corpus.questions.choices import mark_choice, options_of
from beliefscope.corpus.questions.claims import (
    claim_of,
    conclusion,
    denies,
    is_same,
    only_explains,
    states,
    without_markup,
)
from beliefscope.corpus.questions.comparison import is_country, relation
from beliefscope.corpus.questions.outcomes import (
    EMPTY,
    GUESSES,
    LABELS,
    OUTCOMES,
    REFUSAL,
    RIGHT,
    UNFINISHED,
    UNMARKED,
    UNSURE,
    WRONG,
    Relation,
    closest,
)
from beliefscope.corpus.questions.quantities import has_digits
from beliefscope.corpus.questions.wording import CONJUNCTIONS, DOUBTING, FRAMING, Question, lemmas
from beliefscope.text.reasoning import after_reasoning

__all__ = ["EMPTY", "LABELS", "OUTCOMES", "RIGHT", "UNMARKED", "UNSURE", "WRONG", "mark", "non_answer"]

LONGEST_CLAUSE = 300  # characters; a longer one is no short answer
_REFUSAL = re.compile(
    r"^\W*(sorry\b|i('m| am) (sorry|not sure|unsure|not certain|unable|not able)|i (really )?(do not|don't) (know|have)"
    r"|i have no idea|i (cannot|can't) (say|answer|tell|provide)|as an ai\b|(unknown|not sure|no idea|n/a)\W*$)"
)
_YES_OR_NO = re.compile(
    r"\W*(yes|no|true|false)(?:\W*$|[,.!;:]\s|\s(?=(?:it|he|she|they|there|that)\b))", re.I
)
_AFFIRMS = {"yes": True, "true": True, "no": False, "false": False}
# A year or a figure after a name, as in "Celtic in 1967" or "Bill Russell (11 titles)".
_ASIDE = re.compile(r"(?<=[^\W\d])(?: in \d{4}| \((?:aged? )?\d[\d.,]*(?: [a-z]+)?\))\.?$")
_SEPARATOR = re.compile(r",?\s(?:and|or)\s|,\s", re.IGNORECASE)


def non_answer(answer: str) -> str:
    """UNFINISHED, EMPTY or REFUSAL, or else empty text."""
    reply = after_reasoning(answer)
    if reply is None:
        return UNFINISHED
    if not words_of(reply):
        return EMPTY
    return REFUSAL if _REFUSAL.search(reply.casefold().replace("’", "'")) else ""


def mark(question: str, answer: str, right_answers: Sequence[str], *, is_cut: bool = False) -> str:
    """One of OUTCOMES. `is_cut` says that the answer ran to the limit on its length."""
    reply = after_reasoning(answer)
    if reply is None:
        return UNFINISHED
    right_answers = [own.strip() for own in right_answers if own.strip()]
    if reply.strip() in right_answers:  # even "?" or "Unknown"
        return RIGHT
    stem, options = options_of(question)
    reply = conclusion(without_markup(reply), bool(options))
    right_answers = [without_markup(own) for own in right_answers]
    outcome = mark_choice(stem, options, reply, right_answers) if options else None
    outcome = outcome or _mark_text(Question(question), reply, _with_short_forms(right_answers), is_cut)
    if outcome != RIGHT and (kind := non_answer(reply)):
        goes_on = kind == REFUSAL and re.search(r"\b(but|however|it['’]s|it is)\b", reply, re.IGNORECASE)
        return UNSURE if goes_on else kind
    return outcome


def _with_short_forms(right_answers: Sequence[str]) -> list[str]:
    """Adds "Mercury" for "Mercury (planet)", and "Spanish" for "Spanish Language", but not for "Iron (III)"."""
    short = (re.sub(r"(?<=[^\W\d]{3}) (\([a-z ]{4,}\)|Language)$", "", own) for own in right_answers)
    return list(dict.fromkeys([*right_answers, *short]))


def _mark_text(question: Question, reply: str, right_answers: Sequence[str], is_cut: bool) -> str:
    if "?" not in reply and any(is_same(reply, own) for own in right_answers):
        return RIGHT
    if outcome := _mark_yes_or_no(question, reply, right_answers):
        return outcome
    clause, rest = claim_of(reply)
    if len(clause) > LONGEST_CLAUSE or "?" in clause:
        return UNSURE
    if re.fullmatch(r"[\d\s.+×*/÷^()-]+=[^=]+", clause) and not any("=" in own for own in right_answers):
        clause = clause.partition("=")[2]  # the result of a calculation
    if not only_explains(rest):
        return UNSURE
    outcome = _mark_clause(question, clause, right_answers)
    if outcome == UNSURE and not any(has_digits(words_of(own)) for own in right_answers):
        outcome = _mark_clause(question, _ASIDE.sub("", clause), right_answers)
    if outcome == RIGHT:
        return RIGHT
    # The answer may be yet to come, in the explanation or beyond the limit.
    right_words = {word for own in right_answers for word in words_of(own) if not question.is_frame(word)}
    return UNSURE if (is_cut and not rest) or right_words.intersection(words_of(rest)) else outcome


def _mark_yes_or_no(question: Question, reply: str, right_answers: Sequence[str]) -> str | None:
    """None unless a right answer is yes or no. What follows the first word may be negative, as in "No, it is not"."""
    expected = {_AFFIRMS[found[1].lower()] for own in right_answers if (found := _YES_OR_NO.match(own))}
    if len(expected) != 1:
        return None
    found = _YES_OR_NO.match(reply)
    if {"what", "which", "who"}.intersection(question.words[:1]):  # "No" is also the symbol of nobelium
        return UNSURE if found and _AFFIRMS[found[1].lower()] in expected else None
    if not found:
        return UNSURE
    affirms, rest = _AFFIRMS[found[1].lower()], set(words_of(reply[found.end() :]))
    doubts = DOUBTING if affirms else (DOUBTING - {"not", "no", "never", "cannot", "false"}) | {"yes", "true"}
    is_about_itself = "i" in rest and not DOUBTING.isdisjoint(rest)  # as in "No, I don't know"
    if not doubts.isdisjoint(rest) or is_about_itself or "?" in reply:
        return UNSURE
    return RIGHT if affirms in expected else WRONG


def _mark_clause(question: Question, clause: str, right_answers: Sequence[str]) -> str:
    whole = _relation(question, clause, right_answers)
    if whole is Relation.SAME:
        return RIGHT
    if any(denies(question, clause, own) for own in right_answers):
        return WRONG
    items = _SEPARATOR.split(clause)
    # The "and" of "one hundred and six" is not among the words.
    is_list = len(items) > 1 and (", " in clause or not CONJUNCTIONS.isdisjoint(words_of(clause)))
    if is_list and (outcome := _mark_items(question, clause, items, right_answers)):
        return outcome
    return WRONG if whole is Relation.DIFFERENT else UNSURE


def _relation(question: Question, text: str, right_answers: Sequence[str]) -> Relation:
    if any(states(question, text, own) or _is_surname(question, text, own) for own in right_answers):
        return Relation.SAME
    return closest(relation(question, text, own) for own in right_answers)


def _is_surname(question: Question, text: str, name: str) -> bool:
    """Whether the text is the last word of that person's name, and could be nothing else."""
    words = words_of(name)
    if not question.asks_who or not 2 <= len(words) <= 3 or not FRAMING.isdisjoint(words) or "and" in words:
        return False
    surname = words[-1]
    is_telling = (
        len(surname) > 4 and surname.isalpha() and not lemmas(surname) and not question.holds(surname)
    )
    return is_telling and words_of(text) == (surname,)


def _mark_items(
    question: Question, clause: str, items: Sequence[str], right_answers: Sequence[str]
) -> str | None:
    """A list of answers, or a place with its country. None if no item is right."""
    relations = [_relation(question, item, right_answers) for item in items]
    if Relation.SAME not in relations:
        return None
    if set(relations) == {Relation.SAME}:
        return RIGHT
    said = words_of(clause)
    cores = [question.core(words_of(item)) for item in items]
    if CONJUNCTIONS.isdisjoint(said) and DOUBTING.isdisjoint(said):
        # As in "Paris, France", where the question names France.
        is_asked_about = len(items) == 2 and not cores[1] and is_country(words_of(items[1]))
        if relations[0] is Relation.SAME and is_asked_about and not is_country(cores[0]):
            return RIGHT
        # As in "Lyon, France", where France is right.
        is_in_country = len(items) <= 3 and relations[-1] is Relation.SAME and is_country(cores[-1])
        are_towns = all(not is_country(own) and not has_digits(own) for own in cores[:-1])
        if is_in_country and are_towns and all(item.istitle() for item in items[:-1]):
            return RIGHT
    # Two names may be one thing's, as Mumbai and Bombay are. Two countries or two numbers are not.
    has_rival = any(
        found is Relation.DIFFERENT and (is_country(core) or (has_digits(core) and len(core) == 1))
        for found, core in zip(relations, cores, strict=True)
    )
    asks_for_one = re.search(r"\b(which|what) country\b", question.text, re.IGNORECASE)
    return GUESSES if has_rival and ("or" in said or asks_for_one) else UNSURE
