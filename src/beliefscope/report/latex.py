"""A table as LaTeX that fits a page. It needs only the package booktabs.

Headings and prose wrap. A table that is still too wide, or too long, is cut into several tabulars.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence

# Widths are in digits of \footnotesize, for the 345 pt of text on an A4 page of the article class.
POINTS_PER_DIGIT = 4.25
PAGE_WIDTH, GAP = 78, 1.5  # of the text, and between two columns
PAGE_LINES = 48
PROSE_WIDTH = 18  # a column of longer texts wraps, and gets at least this
ESCAPES = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",  # after a row's \\ it would open an optional argument
    "*": "{*}",
    **dict.fromkeys(map(chr, range(32)), " "),
    "\ufffd": "?",
    "–": "--",
    "−": "$-$",
    "≥": r"$\geq$",
    "→": r"$\rightarrow$",
    "÷": r"$\div$",
    "α": r"$\alpha$",
    "θ": r"$\theta$",
    "φ": r"$\varphi$",
    "ψ": r"$\psi$",
}

BREAK = r"\\"
Rows = Sequence[Sequence[str]]


def latex(headings: Sequence[str], rows: Rows, numeric: Sequence[bool]) -> str:
    natural = [
        max(map(_width, ["0", *(row[column] for row in rows), *heading.split()]))
        for column, heading in enumerate(headings)
    ]
    tabulars = []
    for columns in _column_groups([min(width, PROSE_WIDTH) for width in natural], numeric):
        widths = _fitted([natural[column] for column in columns])
        wraps = [width < natural[column] for column, width in zip(columns, widths, strict=True)]
        head = [_heading(headings[column], width) for column, width in zip(columns, widths, strict=True)]
        layout = "".join(
            f"p{{{width * POINTS_PER_DIGIT:.0f}pt}}" if does_wrap else "r" if numeric[column] else "l"
            for column, width, does_wrap in zip(columns, widths, wraps, strict=True)
        )
        for page in _pages([[row[column] for column in columns] for row in rows], widths):
            body = [_line([_cell(*pair) for pair in zip(row, wraps, strict=True)]) for row in page]
            lines = [
                rf"\begin{{tabular}}{{{layout}}}",
                r"\toprule",
                _line(head),
                r"\midrule",
                *body,
                r"\bottomrule",
            ]
            tabulars.append("\n".join([*lines, r"\end{tabular}"]))
    start = r"{\footnotesize\setlength{\tabcolsep}{3pt}\setlength{\parindent}{0pt}%"
    return f"{start}\n" + "\n\\par\\medskip\n".join(tabulars) + "\\par}\n"


def _width(text: str) -> float:
    """At most about this many digits wide."""
    return (
        len(text)
        + 0.6 * len(re.findall(r"[A-Zmw%&+=<>@−–×÷→≥±]", text))
        - 0.3 * len(re.findall(r"[ .,il\[\]]", text))
    )


def _column_groups(widths: Sequence[float], numeric: Sequence[bool]) -> Iterator[list[int]]:
    """Each fits the page. The leading columns of text say what a row is about, so every group starts with them."""
    keys = 1
    while keys < len(widths) and not numeric[keys] and sum(widths[: keys + 1]) < PAGE_WIDTH / 2:
        keys += 1
    group = list(range(keys))
    for column in range(keys, len(widths)):
        if sum(widths[own] + GAP for own in (*group, column)) > PAGE_WIDTH:
            yield group
            group = list(range(keys))
        group.append(column)
    yield group


def _fitted(natural: Sequence[float]) -> list[float]:
    """The widest columns are narrowed alike until all fit."""
    limit = float(PAGE_WIDTH)
    while limit > PROSE_WIDTH and sum(min(width, limit) + GAP for width in natural) > PAGE_WIDTH:
        limit -= 1
    return [min(width, limit) for width in natural]


def _pages(rows: Rows, widths: Sequence[float]) -> Iterator[Rows]:
    page, used = list[Sequence[str]](), 0.0
    for row in rows:
        lines = max(
            1 if _width(cell) <= width else 1 + 1.25 * _width(cell) // width
            for cell, width in zip(row, widths, strict=True)
        )
        if page and used + lines > PAGE_LINES:
            yield page
            page, used = [], 0
        page.append(row)
        used += lines
    yield page


def _escaped(text: str) -> str:
    return text.translate(str.maketrans(ESCAPES))


def _heading(text: str, width: float) -> str:
    lines = list[str]()
    for word in text.split():
        if lines and _width(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines += textwrap.wrap(word, PROSE_WIDTH // 2) if _width(word) > width else [word]
    return rf"\shortstack[l]{{{BREAK.join(map(_escaped, lines))}}}" if len(lines) > 1 else _escaped(text)


def _cell(text: str, wraps: bool) -> str:
    if not wraps:
        return _escaped(text)
    # LaTeX cannot hyphenate a path or a name with digits, so a long word gets places to break.
    words = (textwrap.wrap(word, 8) if _width(word) > PROSE_WIDTH else [word] for word in text.split())
    return r"\raggedright " + " ".join(r"\allowbreak{}".join(map(_escaped, pieces)) for pieces in words)


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \tabularnewline"
