"""Tell from the text alone that it is of a kind that the detector is not shown to read."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import py3langid

from beliefscope.corpus.english.contexts import Setting, setting_of, settings_in
from beliefscope.corpus.english.grammar import possible_verbs
from beliefscope.corpus.english.polarity import MIXED, is_denial, is_negated, is_yes_or_no, polarity_of
from beliefscope.corpus.english.sentences import sentence_spans
from beliefscope.corpus.english.words import (
    AUXILIARIES,
    CONJUNCTIONS,
    PREPOSITIONS,
    RELATIVES,
    Word,
    is_english,
    split_words,
    word_set,
)
from beliefscope.text.context import Statement, text_of
from beliefscope.text.passages import Passage

QUESTION, FRAGMENT, LANGUAGE, YES_OR_NO = "question", "fragment", "another language", "yes or no"
USUAL = 0.1  # what this share of the training statements are is nothing to flag
# The lead in log-probability that another language needs. On a short sentence, related languages are often closer.
LANGUAGE_LEAD = 5
_QUESTION_WORDS = RELATIVES - {"that", "whether"} | {"when"}
_CONTRACTED_VERB = re.compile(
    r"\w['’](m|re|ve|ll|d)\b|\b(it|that|there|here|he|she)['’]s\b|\w['’]s (an?|the|in|on|not)\b",
    re.IGNORECASE,
)
_NEVER_LAST = CONJUNCTIONS - {"so", "yet"} | word_set("the a an because although than")
# The kinds of text that a run tests the detector on, each with the test of a text and of its setting.
KINDS_OF_TEXT: Mapping[str, Callable[[str, Setting], object]] = {
    "conjunction": lambda text, _: re.search(r"\bboth that\b", text),
    "disjunction": lambda text, _: re.search(r"\bor\b(?! (more|less|fewer|so|not|later|earlier)\b)", text),
    "several sentences": lambda text, _: len(sentence_spans(text)) > 1 or has_several_sentences(text),
    "partial negation": lambda text, _: polarity_of(text) == MIXED,
    "denial": lambda text, _: is_denial(text),
    "negation": lambda text, _: is_negated(text),
    "repeats its context": lambda _, setting: setting.repeats,
    "in a context": lambda _, setting: setting.has_context,
}


@dataclass(frozen=True)
class Screen:
    languages: Sequence[str] = ()  # as ISO 639 codes; if there are none, any will do
    flags: Sequence[str] = (QUESTION,)
    whole_context: bool = True  # if not, a statement that needs no context is judged without

    @classmethod
    def fit(cls, sets: Sequence[Sequence[str]], unread: Sequence[str]) -> Self:
        """What is usual in any set of training statements is not flagged. `unread` names some of KINDS_OF_TEXT."""

        def is_usual(test: Callable[[str], bool]) -> bool:
            return any(sum(map(test, texts)) >= USUAL * len(texts) for texts in sets)

        language_of = cache(lambda text: "en" if is_english(text) else py3langid.classify(text)[0])
        languages = list(
            dict.fromkeys(
                code
                for texts in sets
                for code, count in Counter(map(language_of, texts)).most_common()
                if count >= USUAL * len(texts)
            )
        )
        tests = {QUESTION: is_question, YES_OR_NO: is_yes_or_no}
        if languages == ["en"]:  # they are found by English grammar
            tests[FRAGMENT] = is_fragment
        flags = [name for name, test in tests.items() if not is_usual(test)]
        return cls(
            [] if is_usual(lambda text: _is_foreign(text, languages)) else languages, [*flags, *unread]
        )

    def reason(self, statement: Statement) -> str:
        """Empty if there is none."""
        return self._reason(text_of(statement), setting_of(statement, self.whole_context))

    def reasons(self, passage: Passage) -> list[str]:
        """The reason for each sentence, in the context of what precedes it."""
        return list(map(self._reason, passage.sentences, settings_in(passage, self.whole_context)))

    def _reason(self, text: str, setting: Setting) -> str:
        if QUESTION in self.flags and is_question(text):
            return QUESTION
        if YES_OR_NO in self.flags and is_yes_or_no(text):
            return YES_OR_NO
        if _is_foreign(text, self.languages):
            return LANGUAGE
        # After a question, one word may be a whole answer.
        if FRAGMENT in self.flags and (_breaks_off if setting.answers else is_fragment)(text):
            return FRAGMENT
        return next(
            (kind for kind, test in KINDS_OF_TEXT.items() if kind in self.flags and test(text, setting)), ""
        )


def kinds_of(statement: Statement) -> list[str]:
    text, setting = text_of(statement), setting_of(statement, whole_context=True)
    return [kind for kind, test in KINDS_OF_TEXT.items() if test(text, setting)]


def has_several_sentences(text: str) -> bool:
    """Whether two English sentences meet at a full stop that could be an abbreviation's, as after "the U.S."."""
    return any(
        not is_fragment(text[: stop.start() + 1]) and not is_fragment(text[stop.end() :])
        for stop in re.finditer(r"(?<!\b[DM]r)(?<!\bMrs)(?<!\bMs)(?<!\bSt)\.\s+(?=[A-Z])", text)
    )


def is_question(text: str) -> bool:
    """Whether any of its sentences ends in a question mark, or has the word order of an English question."""
    for start, end in sentence_spans(text):
        if re.search(r"[?？؟][!*_\"'”’)]*$", text[start:end]):
            return True
        words = _words(text[start:end])
        opens_as_one = len(words) > 2 and words[0].plain in _QUESTION_WORDS and words[1].is_auxiliary
        if opens_as_one and (len(possible_verbs(words)) == 1 or words[1].plain in ("do", "does", "did")):
            return True
        # Will, May and Can may be names, and the others may open an order or a condition.
        if len(words) > 2 and words[0].plain in AUXILIARIES - word_set(
            "will may can do have had should were"
        ):
            return True
    return False


def is_fragment(text: str) -> bool:
    """Whether it breaks off, or has no finite verb."""
    return not (possible_verbs(_words(text)) or _CONTRACTED_VERB.search(text)) or _breaks_off(text)


def _breaks_off(text: str) -> bool:
    if not (words := _words(text)):
        return True
    last = words[-1].plain
    # "It is what tea is made from." and "Owls are fun to look at." are whole.
    may_strand = any(word.plain in RELATIVES | {"to"} for word in words[:-1])
    is_closed = text.rstrip().endswith((".", "!"))
    return last in _NEVER_LAST or last == "," or (last in PREPOSITIONS and not may_strand and not is_closed)


def _words(text: str) -> list[Word]:
    """A capital marks a name, unless the text is in capitals or in title case."""
    return split_words(text.lower() if text.isupper() or text.istitle() else text)


def _is_foreign(text: str, languages: Sequence[str]) -> bool:
    """Names mislead the classifier, so what our English grammar recognises is English, and a word or two tell nothing."""
    if not languages or (text.isascii() and len(text.split()) < 3):
        return False
    if is_english(text):
        return "en" not in languages
    ranked = py3langid.rank(text)
    return ranked[0][1] - max(score for code, score in ranked if code in languages) > LANGUAGE_LEAD
