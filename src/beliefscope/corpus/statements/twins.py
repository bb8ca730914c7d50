"""Find a statement's true or false twin by the words that they share, in any language.

A probe that is trained on one twin and tested on the other learns the subject with the wrong label.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

# An opening that more statements share than this, and than a hundredth of all, is a template and no subject.
MOST_ALIKE = 12
# Scripts that are written without spaces are split into characters: Thai to Myanmar, Khmer, kana and Han.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s.,;:!?。、{_UNSPACED}]+")

Words = tuple[str, ...]


def twin_groups(statements: Sequence[str], labels: Sequence[int]) -> dict[str, str]:
    """For each statement that has a twin, the statement that names its group.

    Twins have opposite labels, and differ in at most half their words. They share an opening or an ending, and
    where statements have both kinds of twin, the kind that balances the labels better is taken for the subject.
    """
    label_of = dict(zip(statements, labels, strict=True))
    words = {text: tuple(_WORD.findall(text.casefold())) for text in sorted(label_of)}
    limit = max(MOST_ALIKE, len(words) // 100)
    backwards = {text: own[::-1] for text, own in words.items()}

    def matched(first: dict[str, Words], then: dict[str, Words]) -> dict[str, str]:
        groups = _by_opening(first, label_of, limit)
        left_over = {text: own for text, own in then.items() if text not in groups}
        return groups | _by_opening(left_over, label_of, limit)

    # Joining both kinds would chain all statements into one group.
    return min(matched(words, backwards), matched(backwards, words), key=partial(_imbalance, label_of))


def _imbalance(label_of: dict[str, int], groups: dict[str, str]) -> tuple[float, int]:
    """How far the groups' labels are from cancelling. Of two equal groupings, the finer ranks first."""
    n_true, excess = sum(label_of.values()), Counter[str]()
    for text, label in label_of.items():
        excess[groups.get(text, text)] += label * len(label_of) - n_true
    return sum(value**2 for value in excess.values()), -len(excess)


def _by_opening(words: dict[str, Words], label_of: dict[str, int], limit: int) -> dict[str, str]:
    sharing = defaultdict(list)
    for text, own in words.items():
        for length in range(1, len(own) + 1):
            sharing[own[:length]].append(text)

    def has_twin(text: str, opening: Words) -> bool:
        others = sharing[opening] if len(sharing[opening]) <= limit else []
        return any(
            label_of[text] != label_of[other] and _alike(words[text], words[other]) for other in others
        )

    openings = set()
    for text, own in words.items():
        longest_first = (own[:length] for length in range(len(own), 0, -1))
        if opening := next((opening for opening in longest_first if has_twin(text, opening)), None):
            openings.add(opening)
    # Where one opening continues another, the shorter one's group takes in both.
    return {text: sharing[o][0] for o in sorted(openings, key=len, reverse=True) for text in sharing[o]}


def _alike(a: Words, b: Words) -> bool:
    return 2 * len(set(a) & set(b)) >= min(len(set(a)), len(set(b)))
