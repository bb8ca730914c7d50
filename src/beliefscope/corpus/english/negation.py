"""The contradictory of an English statement: a natural rewrite where that is safe, else the clause after WRAPPER.

Putting "not" on the verb gives the contradictory only when nothing else in the sentence takes scope over it.
So the rewrite is tried on plain subject-predicate sentences alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

from beliefscope.corpus.english.clauses import as_clause, as_sentence
from beliefscope.corpus.english.grammar import head_of, is_surely_finite, main_verb, possible_verbs
from beliefscope.corpus.english.words import (
    BE,
    CONJUNCTIONS,
    DETERMINERS,
    FUNCTION_WORDS,
    PREPOSITIONS,
    PRONOUNS,
    QUANTIFIERS,
    RELATIVES,
    SUBORDINATORS,
    Word,
    inflect,
    is_english,
    is_plural,
    lemmas_of,
    split_words,
    tag_of,
    verb_forms,
    word_set,
)

WRAPPER = "It is not the case that"

_TAKES_SCOPE = (
    (QUANTIFIERS - {"other"})
    | SUBORDINATORS
    | CONJUNCTIONS
    | word_set(
        "may might must shall should would could ought only even also still already too just once twice ever "
        "never always often sometimes seldom again almost quite rather somewhat very pretty perhaps maybe "
        "instead except due different least likely unlikely enough well far therefore thus however then "
        "without"
    )
)
# With these verbs, "not" is understood in the embedded clause: "does not seem to" means "seems not to".
_NEG_RAISING_VERBS = word_set("believe think suppose expect want seem tend say rumor estimate intend")
# The only adverbs in -ly that are sure to stay within the scope of "not".
_NARROW_ADVERBS = word_set("originally professionally officially naturally closely directly")
_UNCONTRACTED = {"can't": "can", "cannot": "can", "won't": "will"}


class Negation(NamedTuple):
    text: str
    method: str  # "rewrite" or "wrapper"


def negate(statement: str) -> Negation | None:
    """The statement's negation, or None for text that is not one English declarative sentence."""
    clause = as_clause(statement)
    if clause is None or not is_english(statement):
        return None
    if rewritten := _rewrite(statement):
        return Negation(rewritten, "rewrite")
    return Negation(_wrapped_pair(clause) or as_sentence(WRAPPER, clause), "wrapper")


def _wrapped_pair(clause: str) -> str | None:
    """For two joined clauses: "both that … and that …", or "either", so that the wrapper plainly covers the second."""
    words = split_words(clause)
    verbs = [place for place in possible_verbs(words) if is_surely_finite(words[place])]
    nested = RELATIVES | SUBORDINATORS | {"both", "either", "neither", "between"}
    if len(verbs) != 2 or any(word.plain in nested for word in words):
        return None
    links = [place for place in range(*verbs) if words[place].plain in CONJUNCTIONS]
    if len(links) != 1 or links[0] + 1 in verbs or words[links[0]].plain not in ("and", "but", "or"):
        return None
    link, complement = words[links[0]], words[verbs[0] + 1 : links[0]]
    # In "Tests show cats and dogs are alike", "and" joins two nouns.
    copular = words[verbs[0]].plain in BE and not any(map(_may_be_participle, complement))
    commas = [word for word in words[verbs[0] : verbs[1]] if word.plain == ","]
    if not complement or not (commas == complement[-1:] or (copular and not commas)):
        return None
    opener, joiner = ("either", "or") if link.plain == "or" else ("both", "and")
    pair = f"{opener} that {clause[: link.start].rstrip(', ')} {joiner} that{clause[link.end :]}"
    return as_sentence(WRAPPER.removesuffix(" that"), pair)


def _rewrite(text: str) -> str | None:
    """Add "not" to the main verb, or remove it. Returns None unless that surely gives the contradictory."""
    words = split_words(text)
    if any(takes_scope(words, place) for place in range(len(words))):
        return None
    place = main_verb(words)
    if place is None:
        return None
    start = place - 1 if words[place - 1].plain in _NARROW_ADVERBS else place
    subject, verb, rest = words[:start], words[place], words[place + 1 :]
    if not subject or not _is_plain_subject(subject, verb, rest):
        return None
    negatives = [w for w in words if w.plain in ("not", "cannot") or w.plain.endswith("n't")]
    if negatives:
        on_main_verb = negatives in ([verb], rest[:1])  # "isn't" or "is not", and no other negative
        return _remove_negation(text, verb, rest) if on_main_verb and start == place else None
    following = rest[0].plain if rest else None
    if verb.plain in BE | {"can", "will"} or (verb.is_auxiliary and following == "been"):
        negative = "cannot" if verb.plain == "can" else f"{verb.text} not"
        return text[: verb.start] + negative + text[verb.end :] if rest and start == place else None
    if verb.plain in ("has", "have", "had"):
        # "has webbed feet" and "has walked" look alike, and "has to" is a modal.
        if following in (None, "to", *_NARROW_ADVERBS) or _may_be_participle(rest[0]):
            return None
    elif verb.is_auxiliary or (verb.plain, following) == ("used", "to"):
        return None
    support = _do_support(subject, verb)
    if support is None:
        return None
    do, bare_verb = support
    opening = words[start].start
    return f"{text[:opening]}{do} not {text[opening : verb.start]}{bare_verb}{text[verb.end :]}"


def _may_be_participle(word: Word) -> bool:
    return "VBN" in verb_forms(word.plain) or word.plain.endswith("ed") or word.tag == "VBN"


def takes_scope(words: Sequence[Word], place: int) -> bool:
    """Whether this word could keep a "not" on the verb from denying the whole sentence."""
    word = words[place]
    before, after = words[max(place - 1, 0)], words[min(place + 1, len(words) - 1)]
    if word.plain in (",", "and", "&", ":", "-", "–"):
        within_name = before.text[0].isupper() and place > 1 and after.is_name
        return not (within_name or (word.plain == "&" and after.is_name))
    if word.plain in ("most", "least", "only"):
        return not (before.plain == "the" or before.is_possessive)
    if word.plain in ("about", "around", "over", "under", "between"):
        return after.tag == "CD" or after.plain == "a"
    if word.plain.endswith("ly") and word.plain not in _NARROW_ADVERBS:
        return "ADV" in lemmas_of(word.plain) or word.tag == "RB" or (place > 0 and not word.tag)
    if _NEG_RAISING_VERBS.intersection(lemmas_of(word.plain).get("VERB", ())):
        return True
    if word.plain in ("appear", "appears", "appeared", "known", "up"):
        return after.plain == "to"
    return word.plain in _TAKES_SCOPE or word.plain in ("%", "—", '"', "“", "(")


def _is_plain_subject(subject: Sequence[Word], verb: Word, rest: Sequence[Word]) -> bool:
    """Whether the subject is a name, a definite phrase, or a generic noun with a verb in the present tense."""
    first, last = subject[0], subject[-1]
    if first.plain in PREPOSITIONS | RELATIVES | {"there", "more", "less"} or first.is_auxiliary:
        return False
    if last.plain in FUNCTION_WORDS - PRONOUNS - {"this", "these"} or last.tag in ("RB", ","):
        return False
    if (first.tag == "RB" and not last.is_name) or any(
        word.plain in PRONOUNS | {"to"} for word in subject[1:]
    ):
        return False
    if any(word.plain == "and" for word in subject) and verb.plain not in ("is", "was", "has"):
        return False
    if any(word.plain == "," for word in subject) and (first.tag.startswith("VB") or is_plural(first)):
        return False
    following = [word.plain for word in rest[:2]]
    if first.plain in ("a", "an"):
        # "A man lives here" speaks of some man. A definition or an ability speaks of the kind.
        defines = verb.plain == "is" and following[:1] in (["a"], ["an"], ["the"], ["called"])
        return defines or verb.plain in ("can", "cannot", "can't")
    if tag_of(first.plain.removesuffix("s").split("-")[0] or "-") == "CD" or first.plain == "dozens":
        return len(subject) == 1 and verb.plain in ("is", "isn't", "equals")
    if first.plain in DETERMINERS | PRONOUNS or any(word.is_possessive for word in subject):
        return True
    # A bare noun in an event ("Dogs were sent into space") means some of them.
    head = head_of(subject)
    past_or_future = "VBD" in verb_forms(verb.plain) or verb.plain in ("will", "didn't", "weren't", "wasn't")
    ongoing = "been" in following or (verb.plain in BE and bool(rest) and rest[0].tag == "VBG")
    indefinite = bool(head.plain) and (is_plural(head) or (head is not first and head.tag == "NN"))
    return not indefinite or not (past_or_future or ongoing)


def _do_support(subject: Sequence[Word], verb: Word) -> tuple[str, str] | None:
    """The form of "do" and the bare verb, where tense and lemma are beyond doubt."""
    forms = verb_forms(verb.plain)
    head = head_of(subject)
    common_plural = bool(head.plain) and is_plural(head) and bool(lemmas_of(head.plain) or head.tag == "PRP")
    if "VBZ" in forms:
        if common_plural:  # the verb would not agree with its subject
            return None
        do, lemmas = "does", forms["VBZ"]
    elif "VBD" in forms and ("VBP" not in forms or (head.is_name and not is_plural(head))):
        do, lemmas = "did", forms["VBD"]
    elif "VBD" not in forms and is_plural(head):
        do, lemmas = "do", forms["VBP"]
    else:
        return None
    return (do, min(lemmas)) if len(lemmas) == 1 else None


def _remove_negation(text: str, verb: Word, rest: Sequence[Word]) -> str | None:
    """Take the "not" off the main verb."""
    auxiliary = _UNCONTRACTED.get(verb.plain, verb.plain.removesuffix("n't"))
    end = verb.end
    if auxiliary == verb.plain:
        end, rest = rest[0].end, rest[1:]
    if not rest:
        return None
    if auxiliary in BE | {"can", "will", "has", "have", "had"}:
        return text[: verb.start] + auxiliary + text[end:]
    tag = {"do": "VBP", "does": "VBZ", "did": "VBD"}.get(auxiliary)
    finite = inflect(rest[0].plain, tag) if tag else None
    return text[: verb.start] + finite + text[rest[0].end :] if finite else None
