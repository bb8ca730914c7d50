"""Find a statement's true or false twin by the words that they share, in any language.

A probe that is trained on one twin and tested on the other learns the subject with the wrong label.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

MOST_ALIKE = (
    12  # an opening that more statements share, or over a hundredth of them, is a template and no subject
)
# Scripts that are written without spaces are split into characters: Thai to Myanmar, Khmer, kana and Han.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s.,;:!?。、{_UNSPACED}]+")

Words = tuple[str, ...]


def twin_groups(statements: Sequence[str], labels: Sequence[int]) -> dict[str, str]:
    """For each statement that has a twin, the statement that names its group.

    Twins have opposite labels, and differ in at most half their words. Most open alike, since most languages put the
    subject first. Those that are left over are matched by their endings.
    """
    label_of = dict(zip(statements, labels, strict=True))
    words = {text: tuple(_WORD.findall(text.casefold())) for text in sorted(label_of)}
    limit = max(MOST_ALIKE, len(words) // 100)
    groups = _by_opening(words, label_of, limit)
    left_over = {text: own[::-1] for text, own in words.items() if text not in groups}
    return groups | _by_opening(left_over, label_of, limit)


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
