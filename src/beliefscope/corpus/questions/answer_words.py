"""An answer as the words that marking compares, without what does not change its meaning."""

import unicodedata
from contextlib import suppress
from decimal import Decimal

import regex
from babel.numbers import NumberFormatError, parse_decimal
from text_to_num import alpha2digit, text2num

Words = tuple[str, ...]

_COUNTRIES = {
    "United States": regex.compile(r"\b(?i:united states of america|usa)\b|\bUS\b|\bU\.S\.(A\.)?"),
    "United Kingdom": regex.compile(r"\b(?i:uk)\b|\bU\.K\."),
}
_ARTICLES = ("a", "an", "the")
_SIGN = r"(?:(?<![\w.)-])-)?"
NUMERIC_DATE = regex.compile(r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}")
_WORD = regex.compile(
    "|".join(
        (
            rf"(?:{NUMERIC_DATE.pattern})(?!\d)",
            rf"{_SIGN}\d+(?:/|\^-?)\d+(?![.,]?\d)",  # a fraction or a power
            rf"(?P<decimal>{_SIGN}(?:(?<![\w.])\.)?\d+(?:[.,]\d+)*)",
            r"[\p{Han}\p{Hiragana}\p{Katakana}]",  # these scripts have no spaces between their words
            r"\p{L}-(?![\w\s-])",  # as in the grade B-
            r"[[\p{L}\p{M}]--\p{Han}][[\p{L}\p{M}\d]--\p{Han}]*[+#]*",  # with any "+" or "#", as in C++
            r"[\p{S}%‰#@*/\\§]",
        )
    ),
    regex.VERSION1,
)
_SCALED = regex.compile(r"(?<![\d,.])(\d+(?:\.\d+)?) (hundred|thousand|million|billion|trillion)\b")
_SPACED_THOUSANDS = regex.compile(r"(?<![\w.,/]|\d )[1-9]\d{0,2}(?: \d{3})+(?![\d/])")
_FORMULA = regex.compile(
    r"""
      [=<>^_+*|√\\{}\[\]] | \w\( | ^\( | \b\d\d?!   # operators, brackets and factorials
    | (?<!\w|\w\ )-(?![\d.]) | \ -[^\s\d.] | \w-(?![\w-]|\ \w)   # a sign that is no number's: -sin x, AB-
    | \b\p{L}\ ?-\ ?[\p{L}\d]\b | \d\p{L}?\ ?-\ ?\d*\p{L}\b   # a difference: x - y, 2-x
    """,
    regex.VERBOSE,
)
_DASHES = str.maketrans("−–—", "---")


def loses_meaning_as_words(text: str, right_answer: str) -> bool:
    """Whether what `words_of` drops may matter: in a formula or code, or the letter in "A minor"."""
    if regex.search(r"\bA\b", right_answer) and not regex.search(r"\b[Aa]\b", text):
        return True
    return any(_FORMULA.search(own.strip().translate(_DASHES)) for own in (text, right_answer))


def without_spaces(text: str) -> str:
    return "".join(text.translate(_DASHES).split()).removesuffix(".")


def words_of(text: str) -> Words:
    """Without case, Latin accents, punctuation and articles. Symbols stay, and each number is one word, in digits."""
    for name, spellings in _COUNTRIES.items():
        text = spellings.sub(f"{name} ", text)
    text = _with_digits(_plain(text))
    words = [_decimal(found[0]) if found["decimal"] else found[0] for found in _WORD.finditer(text)]
    # The last word stays even if it looks like an article, as in "vitamin A".
    return (*(word for word in words[:-1] if word not in _ARTICLES), *words[-1:])


def _plain(text: str) -> str:
    # Unicode's own simplification would turn 2⁵ into 25, and 2½ into 21/2.
    text = regex.sub(r"(?<=\d)(?=[⁰¹²³⁴-⁹⁻])", "^", regex.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text))
    text = regex.sub(r"(?<=\p{Latin})\p{Mn}+", "", unicodedata.normalize("NFKD", text))
    text = unicodedata.normalize("NFC", text).translate(str.maketrans("’−–⁄", "'--/")).replace("&", " and ")
    text = regex.sub(r"(?<=\b[A-Z])\. ?(?=[A-Z]\.)", "", text)  # between initials
    text = regex.sub(r"(?<=\w)n't\b", " not", text.casefold())
    return regex.sub(r"'(?:s|m|d|re|ve|ll)\b|'", "", text)


def _with_digits(text: str) -> str:
    text = regex.sub(r"\d", lambda digit: str(unicodedata.decimal(digit[0], 0)), text)
    text = _SPACED_THOUSANDS.sub(lambda found: found[0].replace(" ", ""), text)
    text = _SCALED.sub(lambda found: f"{Decimal(found[1]) * text2num(found[2], 'en'):f}", text)
    return regex.sub(r"(?<!\d )\b(?:minus|negative) (?=\d)", "-", alpha2digit(text, "en", 0.0))


def _decimal(number: str) -> str:
    """A comma sets off thousands where it can, as in 1,500. Otherwise it is a decimal comma, as in 3,5."""
    if not regex.search("[.,]", number):
        return number
    for locale in ("en", "de"):
        with suppress(NumberFormatError, ArithmeticError):
            value = parse_decimal(number, locale, strict="," in number or number.count(".") > 1)
            return regex.sub(r"(\.\d*[1-9])0+$|\.0+$", r"\1", f"{value:f}")
    return number
