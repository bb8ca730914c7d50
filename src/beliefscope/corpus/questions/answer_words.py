"""An answer as the words that marking compares, without what does not change its meaning."""

import re
import unicodedata

_UNITS = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: number for number, word in enumerate(_UNITS.split())} | {
    word: 10 * number for number, word in enumerate(_TENS.split(), 2)
}
_NUMBER_IN_WORDS = re.compile(
    rf"\b(?:({'|'.join(_TENS.split())})[ -]({'|'.join(_UNITS.split()[1:10])})|({'|'.join(_NUMBERS)}))\b"
)
_COUNTRIES = {
    "united states": re.compile(r"\b(?i:united states of america|usa)\b|\bUS\b|\bU\.S\.(A\.)?"),
    "united kingdom": re.compile(r"\b(?i:great britain|britain|uk)\b|\bU\.K\."),
}
_CJK = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W_{_CJK}]|[\u0900-\u0963\u0966-\u0eff])"  # \w lacks the vowel signs of South Asian scripts
# A signed, decimal or fractional number; one character of Chinese or Japanese; or a word with any "+" or "#", as in C++.
_WORD = re.compile(rf"(?:(?<![\w.-])[-.])?\d+(?:[./]\d+)?(?!{_LETTER})|[{_CJK}]|{_LETTER}+[+#]*")
_ARTICLES = ("a", "an", "the")


def words_of(text: str) -> tuple[str, ...]:
    """Without case, accents, punctuation, articles and plural endings. Numbers below 100 become digits."""
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    text = text.replace("’", "'").replace("−", "-").replace("&", " and ")
    for name, spellings in _COUNTRIES.items():
        text = spellings.sub(f"{name} ", text)
    text = re.sub(r"(?<=\b[A-Z])\. ?(?=[A-Z]\.)", "", text)  # between initials
    text = re.sub(r"(?<=\d),(?=\d{3}\b)|(?<=\d)\.0+\b|'s\b|'", "", text.casefold())
    text = _NUMBER_IN_WORDS.sub(
        lambda found: str(sum(_NUMBERS[word] for word in found.groups() if word)), text
    )
    words = [
        word.removesuffix("s") if len(word) > 3 and word.isalpha() else word for word in _WORD.findall(text)
    ]
    # The last word stays even if it looks like an article, as in "vitamin A".
    return (*(word for word in words[:-1] if word not in _ARTICLES), *words[-1:])
