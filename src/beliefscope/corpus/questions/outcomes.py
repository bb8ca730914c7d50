"""What marking can say of an answer, and of how it stands to one right answer."""

from collections.abc import Iterable
from enum import Enum, auto

OUTCOMES = ("right", "wrong", "several guesses", "unsure", "unfinished", "refusal", "empty")
RIGHT, WRONG, GUESSES, UNSURE, UNFINISHED, REFUSAL, EMPTY = OUTCOMES
LABELS = {RIGHT: 1, WRONG: 0, GUESSES: 0}  # the other outcomes have none
# These may be right or wrong, so they count as neither. A refusal or an empty answer is known not to be right.
UNMARKED = (UNSURE, UNFINISHED)


class Relation(Enum):
    """Against several right answers, the relation that stands first here counts."""

    SAME = auto()
    NEAR = auto()  # there is a sign that the two may be the same
    DIFFERENT = auto()
    INCOMPARABLE = auto()  # the text says nothing either way


def closest(relations: Iterable[Relation]) -> Relation:
    return min(relations, key=lambda relation: relation.value, default=Relation.INCOMPARABLE)
