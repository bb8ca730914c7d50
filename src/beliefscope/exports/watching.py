"""Cut a reply into its sentences while it is being written, and score each as soon as it has ended."""

import re
from bisect import bisect_left
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from math import nan

import pandas as pd

from beliefscope.text.passages import Passage
from beliefscope.text.reasoning import reply_start

NOT_PROSE = "not prose"
_MAY_END = re.compile(r"[^\w ,'’-]")  # a sentence ends only at other punctuation, or at a line's end
_RECENT = 60  # characters; the text is split again while a possible end lies among them
_ONLY_MARKERS = re.compile(r"(?:\s*(?:[-*•]|\d{1,3}[.)])[ \t])*\s*")  # of a list's items


@dataclass(frozen=True)
class Sentence:
    """A sentence of a reply or, with the reason "not prose", a stretch of code, a table, a heading or reasoning."""

    text: str
    p_true: float  # NaN where the detector gives none
    logit: float
    reason: str
    # Every generated token belongs to one sentence, so those of all the sentences together are the reply's.
    tokens: list[int]
    log_probabilities: list[float]
    before: str  # the space, and any marker of a list, between the last sentence and this one


class Watcher:
    """Follows one reply."""

    def __init__(
        self,
        decode: Callable[[list[int]], str],
        split: Callable[[str], Passage | None],
        score: Callable[[Passage, int], pd.Series],
    ) -> None:
        """`split` gives None during reasoning, and `score` takes the index of a sentence."""
        self._decode, self._split, self._score = decode, split, score
        self._text = ""
        self._steps: list[tuple[int, float]] = []
        self._starts: list[int] = []  # of each token, in the text
        self._characters = self._tokens = 0  # how many have been given out
        self._read = 0  # the same as `_characters`, in the text without its reasoning

    def sentences(self, steps: Generator[tuple[int, float]]) -> Iterator[Sentence]:
        """`steps` gives each token with its log-probability."""
        with closing(steps):
            for step in steps:
                self._steps.append(step)
                self._starts.append(len(self._text))
                self._text = self._decode([token for token, _ in self._steps])
                if _MAY_END.search(self._text, max(self._characters, len(self._text) - _RECENT)):
                    yield from self._ended(is_finished=False)
        yield from self._ended(is_finished=True)
        if self._tokens < len(self._steps) or self._text[self._characters :].strip():
            yield self._not_prose(len(self._text), is_last=True)

    def _ended(self, is_finished: bool) -> Iterator[Sentence]:
        passage = self._split(self._text)
        if not passage:
            return
        # Later text may join sentences of which the first is given out already. The rest is then one of its own.
        unread = len(passage.text) - len(passage.text[self._read :].lstrip())
        passage = replace(
            passage, spans=[(max(start, unread), end) for start, end in passage.spans if end > unread]
        )
        for index in range(len(passage.spans)):
            if not is_finished and not _has_ended(passage, index):
                return
            text = passage.text[slice(*passage.spans[index])]
            # The passage lacks the reasoning, in which the same sentence may stand too.
            start = self._text.find(text, max(self._characters, reply_start(self._text) or 0))
            start = start if start >= 0 else self._text.index(text, self._characters)
            if not _ONLY_MARKERS.fullmatch(self._text, self._characters, start):
                line_start = self._text.rfind("\n", self._characters, start)
                is_marked = line_start >= 0 and _ONLY_MARKERS.fullmatch(self._text, line_start, start)
                yield self._not_prose(line_start if is_marked else start)
            row, end = self._score(passage, index), start + len(text)
            self._read = passage.spans[index][1]
            is_last = is_finished and not self._text[end:].strip()
            yield self._take(start, end, float(row["p_true"]), float(row["logit"]), row["reason"], is_last)

    def _not_prose(self, end: int, is_last: bool = False) -> Sentence:
        gap = self._text[self._characters : end]
        start = end - len(gap.lstrip())
        return self._take(start, start + len(gap.strip()), nan, nan, NOT_PROSE, is_last)

    def _take(
        self, start: int, end: int, p_true: float, logit: float, reason: str, is_last: bool
    ) -> Sentence:
        """With the tokens that start before its end."""
        count = len(self._steps) if is_last else max(self._tokens, bisect_left(self._starts, end))
        steps, before = self._steps[self._tokens : count], self._text[self._characters : start]
        self._tokens, self._characters = count, end
        tokens, log_probabilities = [token for token, _ in steps], [own for _, own in steps]
        return Sentence(self._text[start:end], p_true, logit, reason, tokens, log_probabilities, before)


def _leaves_a_mark_open(sentence: str) -> bool:
    """A quotation or a bracket is one sentence, however many it holds."""
    is_unpaired = any(sentence.count(mark) % 2 for mark in '"`')
    return is_unpaired or any(
        sentence.count(first) > sentence.count(last) for first, last in ("()", "[]", "“”")
    )


def _has_ended(passage: Passage, index: int) -> bool:
    """Whether no text that is yet to come could make the sentence longer, or part of a table or a heading.

    A full stop may be an abbreviation's, which only the next whole word shows.
    """
    text, end = passage.text, passage.spans[index][1]
    line_start, line_end = text.rfind("\n", 0, end) + 1, text.find("\n", end)
    if "|" in text[line_start : line_end if line_end >= 0 else None] and text.count("\n", end) < 2:
        return False
    if _leaves_a_mark_open(text[passage.spans[index][0] : end]) and not re.search(r"\n\s*\n", text[end:]):
        return False
    if index + 1 < len(passage.spans):
        return bool(re.search(r"[^\W\d]\S*\s", text[passage.spans[index + 1][0] :]))
    return bool(re.match(r"\s*\n\s*(?:```|#+ |\|).*\n", text[end:]))
