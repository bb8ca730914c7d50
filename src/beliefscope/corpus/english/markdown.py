"""Find the prose in Markdown: whatever is not code, a table or a heading."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from beliefscope.corpus.english.sentences import sentence_spans

Span = tuple[int, int]

# Indented text is far more often prose than code, so only a fence marks code. Inline markup is not needed.
_PARSER = MarkdownIt("commonmark").enable("table").disable(["code", "inline"])
_HTML_WITHOUT_PROSE = re.compile(
    r"<(table|pre|script|style|h[1-6])\b.*?(?:</\1>|\Z)|<!--.*?-->", re.IGNORECASE | re.DOTALL
)


def prose_sentence_spans(text: str, language: str = "en") -> list[Span]:
    """The characters of each sentence of the prose."""
    edges = [(0, 0), *_other_blocks(text), (len(text), len(text))]
    return [
        (start + first, start + last)
        for (_, start), (end, _) in pairwise(edges)
        for first, last in sentence_spans(text[start:end], language)
    ]


def paragraphs(text: str) -> list[str]:
    """A blank line ends a paragraph, unless it lies inside a block of code."""
    filled = list(text)
    for start, end in _other_blocks(text):
        length = len(text[start:end].rstrip())
        filled[start : start + length] = "x" * length
    gaps = [(0, 0), *(gap.span() for gap in re.finditer(r"\n\s*\n", "".join(filled))), (len(text), len(text))]
    return [part for (_, start), (end, _) in pairwise(gaps) if (part := text[start:end].strip())]


def _other_blocks(text: str) -> Iterator[Span]:
    """The characters of each block that is not prose, in order."""
    starts = [0, *(line_end.end() for line_end in re.finditer(r"\r\n?|\n", text)), len(text)]
    for token in _PARSER.parse(text):
        if token.map is None:
            continue
        first, last = token.map
        if token.type == "table_open":
            # Markdown takes a sentence that follows a table without a blank line for one more row.
            while last > first + 2 and "|" not in text[starts[last - 1] : starts[last]]:
                last -= 1
        elif token.type == "heading_open" and token.markup in ("-", "="):
            # Dashes under a paragraph, or under a whole sentence, are meant as a rule.
            if last - first > 2 or text[starts[first] : starts[last - 1]].rstrip().endswith((".", "!", "。")):
                first = last - 1
        elif token.type == "html_block":
            yield from (own.span() for own in _HTML_WITHOUT_PROSE.finditer(text, starts[first], starts[last]))
            continue
        elif token.type not in ("fence", "heading_open", "hr"):
            continue
        yield starts[first], starts[last]
