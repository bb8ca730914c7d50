"""The English words that frame an answer or cast doubt on it, and what a question's wording says about its answer."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

from lemminflect import getAllLemmas

from beliefscope.corpus.questions.answer_words import Words, words_of


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These can stand around an answer without changing it: "I think it is in …".
FRAMING = _set_of(
    "a an the it he she they this that there its his her their i am is are was were be been has have had do does did "
    "will would in on at of by from to for as with answer correct think believe say sure called named known located "
    "based situated found made held released being current currently officially usually typically"
)
NEGATING = _set_of("not non no never neither nor none nothing nobody cannot")
# With one of these, a text may take back what it says, or offer something else too.
DOUBTING = NEGATING | _set_of(
    "or but however although though actually wait maybe perhaps possibly might could if unless whether either instead "
    "rather except wrong incorrect false mistake unknown unclear unsure uncertain depends sorry hmm"
)
# With one of these, the model talks to the user instead of answering.
ADDRESSING = _set_of("me my you your we us please let okay ok alright sure hello thanks dunno")
CONJUNCTIONS = _set_of("and or")
# Such a question has right answers in too many wordings, or too many right answers, to list them all.
_OPEN = re.compile(
    r"^(why|explain|describe|define|list|how (do|does|did|is|are|was|were|can|to))\b"
    r"|\b(what happen(s|ed)|(meaning|definition|purpose|point|example) of|(what|who) (are|were) (the|some))\b"
)


@cache
def lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """By part of speech. Empty for a word that the English dictionary lacks, as it does most names."""
    return getAllLemmas(word)


def is_verb(word: str) -> bool:
    return "VERB" in lemmas(word)


def forms_of(word: str) -> set[str]:
    return {word, *(lemma for own in lemmas(word).values() for lemma in own)}


@dataclass(frozen=True)
class Question:
    text: str

    @cached_property
    def words(self) -> Words:
        return words_of(self.text)

    @cached_property
    def _forms(self) -> set[str]:
        return {form for word in self.words for form in forms_of(word)}

    @property
    def asks_who(self) -> bool:
        return "who" in self.words[:1] or "whom" in self.words

    @property
    def is_open(self) -> bool:
        return bool(_OPEN.search(self.text.casefold()))

    @cached_property
    def asked_for(self) -> set[str]:
        """The forms of the word after "which" or "what", such as "river"."""
        pairs = pairwise(self.words)
        return {form for first, second in pairs if first in ("which", "what") for form in forms_of(second)}

    @cached_property
    def counted(self) -> set[str]:
        """The forms of the words after "how many", up to the plural, such as "home runs"."""
        found = re.search(r"\bhow many ((?:\w+ )??\w+s\b|\w+)", " ".join(self.words))
        return {form for word in found[1].split() for form in forms_of(word)} if found else set()

    def places_of(self, word: str) -> list[int]:
        """Where the question has the word, in any of its forms."""
        return [at for at, own in enumerate(self.words) if forms_of(own) & forms_of(word)]

    def holds(self, word: str) -> bool:
        """In any of the word's forms."""
        return not self._forms.isdisjoint(forms_of(word))

    def is_frame(self, word: str) -> bool:
        """Whether the word adds nothing to an answer: it only frames it, or repeats the question."""
        return word in FRAMING or (word[0].isalnum() and word not in NEGATING and self.holds(word))

    def core(self, words: Words) -> Words:
        """Without the frame at either end. Empty if the words only repeat the question."""
        own = [at for at, word in enumerate(words) if not self.is_frame(word)]
        return words[own[0] : own[-1] + 1] if own else ()


def spelling(words: Words) -> str:
    """The same for "J. K. Rowling" and "JK Rowling"."""
    return "".join(word if word.isalpha() else f" {word} " for word in words)
