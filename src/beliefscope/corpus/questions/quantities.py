"""Compare numbers by their value, and dates by their year, month and day."""

import math
import re
from datetime import datetime
from fractions import Fraction
from typing import NamedTuple

from dateutil import parser

from beliefscope.corpus.questions.answer_words import NUMERIC_DATE, Words
from beliefscope.corpus.questions.outcomes import Relation
from beliefscope.corpus.questions.wording import Question

Date = dict[str, int]  # those of year, month and day that the text gives

_NUMBER = re.compile(r"(-?\d{1,100}(?:\.\d{1,100}|/[1-9]\d{0,99})?)|([1-9]\d{0,9})\^(-?\d\d?)")
_ROUGHLY = ("about", "around", "approximately", "roughly", "circa", "nearly", "almost", "~")
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th")
_SPELLINGS = {"percent": "%", "degree": "°", "degrees": "°", "bce": "bc", "ce": "ad", "celsius": "c"}
_SPELLINGS |= dict.fromkeys(_ORDINAL_ENDINGS, "th")
_CALENDAR = parser.parserinfo()
CLOSE = 0.05  # two measurements within this share of each other may both be right
LARGEST_COUNT = 2100  # a whole number up to this is taken for a count or a year, which must be exact


class Amount(NamedTuple):
    value: Fraction
    unit: Words  # all the words around the number, but for what the question counts
    is_rough: bool


def has_digits(words: Words) -> bool:
    return any(character.isdigit() for word in words for character in word)


def quantity_relation(question: Question, said: Words, right: Words) -> Relation | None:
    """None unless both are dates, or both are one number with its unit."""
    said_dates, right_dates = _dates(said), _dates(right)
    if said_dates and right_dates:
        relations = {_date_relation(own, other) for own in said_dates for other in right_dates}
        return relations.pop() if len(relations) == 1 else Relation.NEAR
    amount, right_amount = _amount(question, said), _amount(question, right)
    return _amount_relation(amount, right_amount) if amount and right_amount else None


def is_date(words: Words) -> bool:
    return bool(_dates(words))


def _amount(question: Question, words: Words) -> Amount | None:
    numbers = [found for word in words if (found := _NUMBER.fullmatch(word))]
    if len(numbers) != 1:
        return None
    plain, base, exponent = numbers[0].groups()
    value = Fraction(plain) if plain else Fraction(base) ** int(exponent)
    others = [word for word in words if word != numbers[0][0] and word not in _ROUGHLY]
    unit = tuple(_SPELLINGS.get(word, word) for word in others if word not in question.counted)
    return Amount(value, unit, any(word in _ROUGHLY for word in words))


def _amount_relation(said: Amount, right: Amount) -> Relation:
    if said.unit != right.unit:  # units are not converted
        return Relation.NEAR if said.value == right.value else Relation.INCOMPARABLE
    if said.value == right.value:
        return Relation.SAME
    values = (said.value, right.value)
    is_rough = said.is_rough or right.is_rough
    is_measured = is_rough or any(own.denominator > 1 or abs(own) > LARGEST_COUNT for own in values)
    is_measured |= bool(right.unit) and right.unit[0] not in ("th", "bc", "ad")
    is_close = math.isclose(*values, rel_tol=2 * CLOSE if is_rough else CLOSE)
    is_rounded = any(round(a, digits) == b != 0 for a, b in (values, values[::-1]) for digits in range(3))
    # One may be in thousands or millions, or set off its thousands with a full stop.
    is_rescaled = any(a * 1000**power == b for a, b in (values, values[::-1]) for power in (1, 2, 3))
    is_percentage = min(values) < 1 and min(values) * 100 == max(values)
    may_be_same = (is_measured and is_close) or is_rounded or is_rescaled or is_percentage
    return Relation.NEAR if may_be_same else Relation.DIFFERENT


def _dates(words: Words) -> list[Date]:
    """Each way to read these words as one date: 04/07/1776 has two. Empty if they hold anything else."""
    words = tuple(word for word in words if word not in (*_ORDINAL_ENDINGS, "of"))
    if len(words) == 1 and re.fullmatch(r"1\d{3}|20\d\d", words[0]):
        return [{"year": int(words[0])}]
    numbers = [word for word in words if re.fullmatch(r"[0-3]?\d|[12]\d{3}", word)]
    months = [word for word in words if _CALENDAR.month(word)]
    is_numeric = len(words) == 1 and NUMERIC_DATE.fullmatch(words[0])
    is_written = len(months) == 1 and len(numbers) == len(words) - 1 <= 2
    # The parser would guess the century of a year of two digits.
    if not (is_numeric or is_written) or sum(len(number) <= 2 for number in numbers) > 1:
        return []
    readings = []
    for day_first in (False, True) if is_numeric and not words[0][:4].isdigit() else (False,):
        try:
            # What the text leaves out is taken from the default, and so differs between these two.
            a, b = (
                parser.parse(" ".join(words), default=default, dayfirst=day_first)
                for default in (datetime(4, 1, 1), datetime(8, 3, 2))
            )
        except (ValueError, OverflowError):
            return []
        parts = ("year", "month", "day")
        readings.append({part: getattr(a, part) for part in parts if getattr(a, part) == getattr(b, part)})
    return readings


def _date_relation(said: Date, right: Date) -> Relation:
    """A more exact date than the right one is right. A less exact one is left open."""
    if any(said[part] != right[part] for part in said.keys() & right.keys()):
        return Relation.DIFFERENT
    return Relation.SAME if said.keys() >= right.keys() else Relation.NEAR
