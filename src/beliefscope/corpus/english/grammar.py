"""Find a sentence's subject and main verb by rules, without a parser. The rules give up when in doubt."""

from collections.abc import Sequence
from itertools import pairwise

from beliefscope.corpus.english.words import (
    DETERMINERS,
    FUNCTION_WORDS,
    NAME_PARTICLES,
    PREPOSITIONS,
    PRONOUNS,
    QUANTIFIERS,
    RELATIVES,
    Word,
    is_common,
    is_plural,
    lemmas_of,
    split_words,
    verb_forms,
)

_NEVER_BEFORE_A_VERB = FUNCTION_WORDS - PRONOUNS - RELATIVES - {"this", "these"} | {"not", "be", "been"}


def possible_verbs(words: Sequence[Word]) -> list[int]:
    """The indices of the words that could be a finite verb."""
    places = []
    plural_seen = False
    for place, (before, word) in enumerate(pairwise(words), start=1):
        plural_seen = plural_seen or is_plural(before) or before.plain == "and"
        tags = verb_forms(word.plain).keys() - {"VBN", "VBG"}  # participles are not finite
        if not plural_seen:
            tags.discard("VBP")  # a bare present form, such as "fly", needs a plural subject
        barred = before.plain in _NEVER_BEFORE_A_VERB or before.is_auxiliary or before.is_possessive
        if word.is_auxiliary:
            if before.plain not in ("the", "a", "to") and not before.is_auxiliary and before.plain != "not":
                places.append(place)
        elif tags and not barred and (word.plain not in FUNCTION_WORDS or word.plain == "like"):
            places.append(place)
    return places


def is_surely_finite(word: Word) -> bool:
    """True for a word that can be neither a noun nor a participle."""
    only_verb = lemmas_of(word.plain).keys() == {"VERB"} and word.tag.startswith("VB")
    return word.is_auxiliary or (only_verb and "VBN" not in verb_forms(word.plain))


def main_verb(words: Sequence[Word]) -> int | None:
    """The index of the main clause's finite verb, or None if it is in doubt."""
    places = possible_verbs(words)
    relatives = [place for place, word in enumerate(words) if word.plain in RELATIVES]
    if not places or len(relatives) > 1:
        return None
    if relatives and places[0] < relatives[0]:
        verb = _choose_verb(words, [place for place in places if place < relatives[0]])
        return verb if verb is not None and is_surely_finite(words[verb]) else None
    if relatives:
        # A relative clause in the subject: it must open with its own verb, and leave exactly one other.
        opens = places[0] == relatives[0] + 1 and words[relatives[0]].plain in ("that", "which", "who")
        if not opens or len(places) != 2 or relatives[0] == 0:
            return None
        places = places[1:]
    return _choose_verb(words, places)


def _choose_verb(words: Sequence[Word], places: list[int]) -> int | None:
    """Which of the candidates at `places` is the main verb, or None if more than one reading is plausible."""
    following = {place: words[place + 1].plain if place + 1 < len(words) else None for place in places}
    sure = [place for place in places if is_surely_finite(words[place])]
    if len(sure) > 1:
        return None
    if sure:
        # An earlier word may be the true verb ("Research shows tea is…") unless it ends a noun phrase.
        earlier = [place for place in places if place < sure[0] - 1]
        if not all(following[place] in PREPOSITIONS for place in earlier):
            return None
        # Straight after a possible verb, only an auxiliary is safe to take.
        return sure[0] if words[sure[0]].is_auxiliary or places[0] == sure[0] else None
    verb = places[0]
    takes_object = following[verb] in DETERMINERS and "VBN" not in verb_forms(words[verb].plain)
    # In "Miles Davis plays jazz", the last word could be a verb only if "plays" were a noun.
    if places[1:] == [verb + 1] == [len(words) - 1] and words[verb - 1].is_name:
        takes_object = words[verb].tag == "VBZ" and words[-1].tag == "NN"
    if (len(places) > 1 and not takes_object) or following[verb] in (None, "of", "by"):
        return None
    # The true verb may be one that does not agree with its subject, or that the lexicon lacks.
    if any(lemmas_of(w.plain).keys() == {"VERB"} and "VBP" in verb_forms(w.plain) for w in words[1:verb]):
        return None
    unknown = [w for w in words[1 : verb + 2] if w.plain[:1].isalpha() and not is_common(w.plain)]
    return None if any(word.plain not in NAME_PARTICLES for word in unknown) else verb


def head_of(subject: Sequence[Word]) -> Word:
    """The noun that the verb agrees with."""
    for before, word in pairwise(subject):
        if word.plain in PREPOSITIONS | RELATIVES or word.text[0] == "(":
            return before
    return subject[-1]


def subject_of(statement: str) -> str:
    """What a statement is about, as a group name; the statement itself where that is unclear."""
    words = split_words(statement)
    places = possible_verbs(words)
    if not places:
        return statement
    verb = main_verb(words) or next((place for place in places if is_surely_finite(words[place])), places[0])
    subject = words[:verb]
    if quoted := [word for word in subject if len(word.text) > 2 and word.text[0] in "\"“'‘"]:
        return quoted[0].text[1:-1]
    while subject and (subject[0].plain in DETERMINERS | QUANTIFIERS):
        subject = subject[1:]
    while len(subject) > 1 and (subject[-1].tag == "RB" or subject[-1].text == ","):
        subject = subject[:-1]
    if not subject or subject[-1].plain in PRONOUNS:
        return statement
    # "The capital of France" and "France's capital" are both about France.
    for place, word in enumerate(subject[:-1]):
        if word.is_possessive and word.text[0].isupper():
            return statement[subject[0].start : word.end].removesuffix("s")[:-1]
        described = subject[0] is not words[0] and not subject[0].is_name
        if described and word.plain == "of" and subject[place + 1].is_name:
            return statement[subject[place + 1].start : subject[-1].end]
    last = subject[-1]
    singular = lemmas_of(last.plain).get("NOUN", ())[-1:] if is_plural(last) else ()
    return statement[subject[0].start : last.start] + (singular[0] if singular else last.text)
