"""Split text into sentences."""

import re
from itertools import pairwise

import sentencex

_LIST_MARKER = re.compile(r"^[ \t]*(?:[-*•]|\d{1,3}[.)])[ \t]+", re.MULTILINE)


def sentence_spans(text: str, language: str = "en") -> list[tuple[int, int]]:
    """Each sentence's characters, without the space around it. A list's items are split apart, without their markers."""
    markers = [(0, 0), *(marker.span() for marker in _LIST_MARKER.finditer(text)), (len(text), len(text))]
    spans = []
    for (_, start), (end, _) in pairwise(markers):
        for found in sentencex.get_sentence_boundaries(language, text[start:end]):
            first, last = start + found["start_index"], start + found["end_index"]
            if sentence := text[first:last].strip():
                first = text.index(sentence, first)
                spans.append((first, first + len(sentence)))
    return spans
