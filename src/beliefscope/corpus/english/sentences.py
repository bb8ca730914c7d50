"""Split text into sentences."""

import re
from collections.abc import Iterator
from itertools import pairwise

import sentencex

from beliefscope.corpus.english.words import FUNCTION_WORDS

# The start of a list's item, or of a heading.
_MARKER = re.compile(r"^[ \t]*(?:[-*•]|#{1,6}|(\d{1,3})[.)])[ \t]+", re.MULTILINE)
_LINE_END = re.compile(r"(?<!\S)(\S+)[ \t\r]*(\n)(?=\s*[*_\"“]*(\w))")


def sentence_spans(text: str, language: str = "en") -> list[tuple[int, int]]:
    """Each sentence's characters, without the space around it, and without the marker of a list or a heading."""
    spans: list[tuple[int, int]] = []
    for (_, start), (end, _) in pairwise([(0, 0), *sorted(_breaks(text)), (len(text), len(text))]):
        for found in sentencex.get_sentence_boundaries(language, text[start:end]):
            first, last = start + found["start_index"], start + found["end_index"]
            # Markdown's emphasis may close after the full stop.
            if spans and spans[-1][1] == first and (closing := re.match(r"[*_]+(?!\S)", text[first:last])):
                first += closing.end()
                spans[-1] = spans[-1][0], first
            if sentence := text[first:last].strip():
                first = text.index(sentence, first)
                spans.append((first, first + len(sentence)))
    return spans


def _breaks(text: str) -> Iterator[tuple[int, int]]:
    """What ends a sentence without any full stop. A line's end does so, unless the line seems only to be wrapped."""
    numbers = set(range(9))
    for marker in _MARKER.finditer(text):
        # A large number marks an item only if the list has got that far.
        if not marker[1] or int(marker[1]) - 1 in numbers:
            numbers.add(int(marker[1] or 0))
            yield marker.span()
    for end in _LINE_END.finditer(text):
        if end[3].isupper() and end[1].casefold() not in FUNCTION_WORDS and not end[1].endswith((",", "-")):
            yield end.span(2)
