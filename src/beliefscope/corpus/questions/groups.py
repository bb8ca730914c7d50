"""Guess which questions share a subject, so that they stay on one side of every split."""

import re
from collections import defaultdict
from collections.abc import Sequence

from scipy.cluster.hierarchy import DisjointSet

from beliefscope.corpus.english.words import FUNCTION_WORDS, is_common
from beliefscope.corpus.hashes import group_key
from beliefscope.corpus.statements.twins import MOST_ALIKE

MOST_CHAINED = 6  # questions; without a limit, first names would chain most of a set together
_QUOTED = re.compile(r"""(?<!\w)["“'‘](\w.*?)["”'’](?!\w)""")


def question_groups(questions: Sequence[str]) -> list[str]:
    """A question joins the others that have its rarest shared key, and small groups join over their other keys too.

    A key is a quotation, or a word of a name. Failing those it is an uncommon word, or else the rarest word. What over
    a fiftieth of the questions share is taken for a template. A quotation or a name is that only beside a rarer one,
    or if over a third share it: a subject may have hundreds of questions.
    """
    candidates = {question: _candidates(question) for question in sorted(questions)}
    holders, limit = defaultdict(set), max(MOST_ALIKE, len(candidates) // 50)
    for question, tiers in candidates.items():
        for key in {key for tier in tiers for key in tier}:
            holders[key].add(question)

    def rarity(key: str) -> tuple[int, str]:
        return len(holders[key]), key

    def subjects(question: str) -> list[str]:
        quoted, names, uncommon, others = (
            sorted((key for key in tier if len(holders[key]) <= limit), key=rarity)
            for tier in candidates[question]
        )
        named = (key for tier in candidates[question][:2] for key in tier)
        frequent = sorted((key for key in named if len(holders[key]) <= len(candidates) / 3), key=rarity)
        found = quoted or names or frequent[:1] or uncommon or others[:1] or [question]
        return [key for key in found if len(holders[key]) > 1] or found

    keys, groups = {question: subjects(question) for question in candidates}, DisjointSet(candidates)
    first: dict[str, str] = {}
    for question, own in keys.items():
        groups.merge(question, first.setdefault(own[0], question))
    for question, own in keys.items():
        for other in (first.setdefault(key, question) for key in own[1:]):
            if groups.subset_size(question) + groups.subset_size(other) <= MOST_CHAINED:
                groups.merge(question, other)
    names = {
        question: min(keys[member][0] for member in group) for group in groups.subsets() for question in group
    }
    return [names[question] for question in questions]


def _candidates(question: str) -> list[list[str]]:
    text = re.sub(r"['’]s\b", "", question)
    words = [word for word in re.findall(r"\w+", text) if word.lower() not in FUNCTION_WORDS | {"when"}]
    names = [word for word in words if word[0].isupper() and len(word) > 1]
    uncommon = [word for word in words if word.isalpha() and not is_common(word.lower())]
    return [list(map(group_key, tier)) for tier in (_QUOTED.findall(question), names, uncommon, words)]
