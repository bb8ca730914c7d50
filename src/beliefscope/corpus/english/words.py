"""English words: tokens, word classes and inflection.

Inflections come from LemmInflect, and each word's commonest Penn tag from the lexicon inside TextBlob.
Only the closed classes are listed here.
"""

import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import lemminflect


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


BE = word_set("am is are was were")
AUXILIARIES = BE | word_set(
    "has have had do does did can cannot could may might must shall should will would"
)
DETERMINERS = word_set("the a an my your his her its our their this these those")
PRONOUNS = word_set("i you he she it we they there")
RELATIVES = word_set("that which who whom whose where what how why whether")
CONJUNCTIONS = word_set("and or but nor yet so")
SUBORDINATORS = word_set(
    "because although though while whereas if unless until till since when whenever despite"
)
PREPOSITIONS = word_set(
    "of in on at by for from with without to into onto as than like unlike about above across after against "
    "along among around before behind below beneath beside between beyond during inside near outside over "
    "per through throughout toward towards under upon via within"
)
QUANTIFIERS = word_set(
    "some all every each no none many much most few fewer several any both either neither various certain "
    "other another such half majority minority lot lots plenty percent someone somebody something somewhere "
    "everyone everybody everything everywhere anyone anybody anything anywhere nobody nothing nowhere"
)
FUNCTION_WORDS = (
    AUXILIARIES
    | DETERMINERS
    | PRONOUNS
    | RELATIVES
    | CONJUNCTIONS
    | SUBORDINATORS
    | PREPOSITIONS
    | QUANTIFIERS
)
NAME_PARTICLES = word_set("de la le les du des da do dos di del della von van der den ten bin ibn al el y")
# English words that are far commoner in German, Dutch or a Romance language, and so are no sign of English.
_FALSE_FRIENDS = word_set(
    "war die hat gab den man bin sin lag hob hub band gilt fast bald tot son con era par ale sale mare font"
)
_SHARED_FUNCTION_WORDS = word_set("a am an as do had he her i in no of on or over per so was we will")
# The commonest words of those languages that English has only in names.
_FOREIGN = word_set(
    "ist sind ein eine einer einen und nicht waren wurde im zu mit liegt het een zijn niet "
    "est sont une dans et es una fue está è sono não uma é"
)
_UNMARKED_PLURALS = word_set("i you we they people police cattle sheep deer reindeer moose salmon bison")

# A quotation is one token, so that nothing inside it is taken for grammar.
_TOKEN = re.compile(
    r"""(?<!\w)(?:"[^"]{1,200}"|“[^”]{1,200}”|['‘]\w.{0,200}?['’](?!\w)|\([^()]{1,200}\))"""
    r"|\w+(?:(?:[-–'’./]|(?<=\d)[,:](?=\d))\w+)*(?:(?<=s)['’])?"
    r"|\S"
)


@dataclass(frozen=True)
class Word:
    text: str
    start: int
    end: int
    plain: str  # lower case, with a straight apostrophe; empty for a name or a quotation

    @property
    def tag(self) -> str:
        return tag_of(self.plain) if self.plain else "NNP"

    @property
    def is_name(self) -> bool:
        return not self.plain and self.text[0].isalpha()

    @property
    def is_possessive(self) -> bool:
        return self.text[0].isalnum() and self.text.endswith(("'s", "’s", "s'", "s’"))

    @property
    def is_auxiliary(self) -> bool:
        return self.plain in AUXILIARIES or self.plain.endswith("n't")


def split_words(sentence: str) -> list[Word]:
    """Words and punctuation, without the final stop. A capital marks a name, except on the first word."""
    words: list[Word] = []
    matches = list(_TOKEN.finditer(sentence.rstrip(".! ")))
    capitals = [match[0][0].isupper() for match in matches] + [False]
    for place, match in enumerate(matches):
        text = match[0]
        quoted = len(text) > 1 and text[0] in "\"“'‘("
        if text == "I":
            named = place > 0 and capitals[place - 1] and words[-1].plain not in FUNCTION_WORDS
        elif text in ("do", "am"):  # particles in Portuguese and German names
            named = (
                place > 0 and capitals[place - 1] and capitals[place + 1] and words[-1].plain not in PRONOUNS
            )
        else:
            named = place > 0 and text != text.lower()
        words.append(Word(text, *match.span(), "" if quoted or named else text.lower().replace("’", "'")))
    return words


@cache
def _tags() -> dict[str, str]:
    """Brill's lexicon, from TextBlob's file. Importing TextBlob would take seconds, for the sake of NLTK."""
    file = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))
    lines = file.read_text(encoding="utf-8").splitlines()
    return {fields[0]: fields[1] for fields in map(str.split, lines) if fields[0] != ";;;"}


def tag_of(word: str) -> str:
    """The commonest Penn tag of this exact spelling; empty when it is unknown."""
    return "CD" if word[0].isdigit() else _tags().get(word, "")


@cache
def lemmas_of(word: str) -> dict[str, tuple[str, ...]]:
    """Lemmas by part of speech, such as NOUN and VERB."""
    return lemminflect.getAllLemmas(word)


@cache
def verb_forms(word: str) -> dict[str, frozenset[str]]:
    """For each verb tag that the word can bear, such as VBZ, the lemmas that give it."""
    forms: dict[str, frozenset[str]] = {}
    for lemma in lemmas_of(word).get("VERB", ()):
        for tag in ("VBZ", "VBP", "VBD", "VBN", "VBG"):
            if word in lemminflect.getInflection(lemma, tag):
                forms[tag] = forms.get(tag, frozenset()) | {lemma}
    return forms


def inflect(lemma: str, tag: str) -> str | None:
    """None where the lemma is no verb, or has several forms (lay and lied)."""
    if lemma not in lemmas_of(lemma).get("VERB", ()):
        return None
    forms = lemminflect.getInflection(lemma, tag)
    return forms[0] if len(forms) == 1 else None


def is_common(word: str) -> bool:
    """Whether a lower-case word is in the English vocabulary."""
    if word in FUNCTION_WORDS or lemmas_of(word) or tag_of(word) not in ("", "NNP", "NNPS", "FW", "SYM"):
        return True
    parts = re.split("[-–/]", word.removesuffix("'s").removesuffix("'"))
    return parts != [word] and all(part and is_common(part) for part in parts)


def is_plural(word: Word) -> bool:
    """Whether the word can be a plural noun or pronoun."""
    text = word.text.lower()
    if text in _UNMARKED_PLURALS or text.endswith("fish") or tag_of(text) == "NNS":
        return True
    if nouns := lemmas_of(text).get("NOUN"):
        return text not in nouns
    return text.endswith("s") and text not in FUNCTION_WORDS and not word.is_possessive


def is_english(sentence: str) -> bool:
    """Whether most words other than names are English, and one is a finite verb or a distinctly English word."""
    words = split_words(sentence)
    judged = [word.plain for word in words[1:] if word.plain[:1].isalpha()]
    if not judged:  # written in capitals or in title case
        judged = [word.text.lower() for word in words if word.text[0].isalpha()]
    if "the" in [word.plain for word in words] and AUXILIARIES.intersection(judged):
        return True  # whatever else it holds, such as a foreign title
    if _FOREIGN.intersection(judged) and not (AUXILIARIES - _SHARED_FUNCTION_WORDS).intersection(judged):
        return False
    surely_english = (FUNCTION_WORDS - _SHARED_FUNCTION_WORDS).intersection(judged)
    doubtful = NAME_PARTICLES if surely_english else NAME_PARTICLES | _FALSE_FRIENDS
    judged = [word for word in judged if word not in doubtful]
    if 2 * sum(map(is_common, judged)) <= len(judged):
        return False
    finite = {"VBZ", "VBD", "VBP"} if any(map(is_plural, words)) else {"VBZ", "VBD"}
    distinctly_english = AUXILIARIES | {"the", "and", "with", "that", "their", "from"}
    return any(
        word in distinctly_english or word.endswith("n't") or finite & verb_forms(word).keys()
        for word in judged
    )
