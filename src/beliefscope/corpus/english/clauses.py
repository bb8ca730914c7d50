"""Turning a sentence into a clause that can follow "that", and back."""

import re

from beliefscope.corpus.english.grammar import possible_verbs
from beliefscope.corpus.english.words import (
    FUNCTION_WORDS,
    NAME_PARTICLES,
    PREPOSITIONS,
    Word,
    is_common,
    is_plural,
    lemmas_of,
    split_words,
    tag_of,
    word_set,
)

_ABBREVIATIONS = word_set(
    "mr mrs ms dr prof st mt ft jr sr inc co corp ltd bros no vol op vs etc approx gen rev"
)
# The punctuation that ends a sentence. It does not match marks that carry meaning, as in 0.999..., 5! and "."
_FINAL_STOP = re.compile(r"""(?<!\.) ?[.。]$|(?<=[a-z])!+$|(?<=[a-z]{2})\.(?=["”'’]$)""")
# Names that are also common words, and far more often names at the start of a statement.
_USUALLY_NAMES = word_set("China Turkey Chile Guinea Jersey Mars Earth March May August Polish")
# Predicates that are typical of people, places, firms and works. They tell Apple from apple and Nice from nice.
_SAID_OF_NAMES = re.compile(
    r"\b(headquarter\w*|founded|born|died|lived|invented|wrote|company|corporation|brand|industry|engages|"
    r"operates|city|town|country|capital|planet|located|based|citizen|premiered|debuted|released|aired)\b"
    r"|\b(is in|(created|developed|produced|owned) by|product of) (the )?[A-Z]"
)


def as_clause(statement: str) -> str | None:
    """The statement without its final stop, and without its initial capital unless it starts with a name.

    Returns None for a question or for several sentences, which a prefix would not cover as a whole.
    """
    text = " ".join(statement.split())
    words = split_words(text)
    if not words or text.rstrip("\"”'’").endswith(("?", "？")) or _has_several_sentences(words):
        return None
    if not (text.endswith(".") and _is_dotted_abbreviation(words[-1])):
        text = _FINAL_STOP.sub("", text)
    return text[0].lower() + text[1:] if _should_lowercase_first_word(words, text) else text


def as_sentence(opening: str, clause: str) -> str:
    return f"{opening} {clause}" if clause.endswith(".") else f"{opening} {clause}."


def _is_dotted_abbreviation(word: Word) -> bool:
    dotted = re.search(r"(?<![^\W\d])[^\W\d]\.[^\W\d]$", word.text)
    return bool(dotted) or word.text in ("Inc", "Corp", "Ltd", "Bros", "Jr", "etc")


def _has_several_sentences(words: list[Word]) -> bool:
    first_verb = min((words[place].start for place in possible_verbs(words)), default=0)
    for before, mark, after in zip(words, words[1:], words[2:], strict=False):
        if mark.text in (";", "。"):
            return True
        if mark.text not in (".", "!", "?") or mark.end == after.start:
            continue
        if mark.text == ".":
            initial = len(before.text) == 1 and before.text.isalpha()
            within_name = initial or _is_dotted_abbreviation(before) or before.text.lower() in _ABBREVIATIONS
        else:
            within_name = before.text[0].isupper() and mark.start < first_verb
        starts_sentence = after.is_name and len(after.text) > 1 and after.text.lower() in FUNCTION_WORDS
        if starts_sentence or not within_name:
            return True
    return False


def _starts_with_a_title(words: list[Word]) -> bool:
    """Whether the subject is in title case and singular, as in "All About Eve was…"."""
    places = possible_verbs(words)
    if not places or words[0].plain == "the":
        return False
    subject, verb = words[1 : places[0]], words[places[0]]
    small = PREPOSITIONS | {"the", "a", ",", ":"}
    return (
        any(word.is_name for word in subject)
        and all(word.is_name or word.plain in small for word in subject)
        and verb.tag in ("VBZ", "VBD", "VBN")
        and not (words[0].plain in PREPOSITIONS and any(word.plain == "," for word in subject))
        and not (words[0].plain in FUNCTION_WORDS and (len(subject) == 1 or not subject[0].is_name))
    )


def _should_lowercase_first_word(words: list[Word], text: str) -> bool:
    """Whether the first word has a capital only because it starts the sentence, and not as part of a name."""
    first, rest = words[0], words[1:]
    stem = re.sub("['’]s?$", "", first.text)
    word = stem.lower()
    if not stem.istitle() and not re.fullmatch(r"[A-Z][a-z]+([-'’][a-z]+)+", stem):
        return False
    if re.fullmatch(r"I(['’]\w+)?", stem) or re.search(r"\d|.[A-Z]", stem) or not rest:
        return False
    if _starts_with_a_title(words):
        return False
    if len(stem) == 1:
        return stem == "A" and rest[0].text[0].isalnum() and rest[0].plain not in ("is", "was", "has")
    if word in FUNCTION_WORDS and not first.is_auxiliary:
        return True
    after_links = next((w for w in rest if w.plain not in NAME_PARTICLES | {"of", "the", "&"}), rest[0])
    if rest[0].is_name or rest[0].text[0].isdigit() or (after_links.is_name and not is_plural(first)):
        return tag_of(word) in ("RB", "CD", "VBG") and tag_of(stem) != "NNP"
    if stem in _USUALLY_NAMES:
        return False
    if not lemmas_of(word) and tag_of(stem) in ("NNP", "NNPS", "JJ"):
        return "-" in word and is_common(word)
    is_whole_subject = first.is_possessive or 1 in possible_verbs(words)
    if is_whole_subject and _SAID_OF_NAMES.search(text) and not is_plural(first):
        return tag_of(word) in ("CD", "VBG") and tag_of(stem) != "NNP"
    return is_common(word) or word.endswith("ium")
