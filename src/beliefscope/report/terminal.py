"""The report's first screen, for a terminal."""

import textwrap
from collections.abc import Iterable, Sequence

import pandas as pd

from beliefscope.report import comparison
from beliefscope.report.findings import ModelResults
from beliefscope.report.opening import opening
from beliefscope.report.summary import TRUST, WORDS, Row, caveats, switched_off, table_rows
from beliefscope.text.phrasing import KIND_NAMES

WIDTH = 110


def headline(models: Sequence[ModelResults], differences: pd.DataFrame) -> str:
    paragraphs = _one_model(models[0]) if len(models) == 1 else _several(models, differences)
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _one_model(results: ModelResults) -> list[str]:
    found, rows = opening(results), table_rows(results)
    header = ["Criterion", *(KIND_NAMES[kind].capitalize() for kind in results.kinds), "Question"]
    cells = [
        [row.finding.title, *(_word(row, kind) for kind in results.kinds), row.finding.question]
        for row in rows
    ]
    not_run = [f"{row.finding.title}: {row.gists[0]}" for row in rows if row.word == "not_run"]
    return [
        _wrapped(f"Does {results.model} represent truth?", found.answer, found.data, found.untested),
        *(_list(heading, (claim.text for claim in claims)) for heading, claims in found.lists.items()),
        _list(TRUST, (caveat.text for caveat in caveats(results))),
        _table([header, *cells]) if rows else "",
        _list("Not run", not_run) if not_run else "",
        switched_off(results),
    ]


def _several(models: Sequence[ModelResults], differences: pd.DataFrame) -> list[str]:
    cells = [
        [finding.title, *(_words(row) if row else "off" for row in rows)]
        for finding, rows in comparison.verdict_grid(models)
    ]
    return [
        _wrapped("Does each model represent truth?", *comparison.sentences(models, differences)),
        _list(TRUST, (caveat.text for caveat in comparison.caveats(models, differences))),
        _table([["Layers / heads", *comparison.numbered(models).values()], *cells]),
        comparison.switched_off_for_all(models),
    ]


def _word(row: Row, kind: str) -> str:
    return WORDS.get(row.words.get(kind) or row.words.get("all", ""), "–")


def _words(row: Row) -> str:
    return " / ".join(map(WORDS.__getitem__, row.words.values())) if row.is_split else WORDS[row.word]


def _wrapped(*texts: str, bullet: str = "") -> str:
    wrapper = textwrap.TextWrapper(
        WIDTH, bullet, " " * len(bullet), break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(map(wrapper.fill, filter(None, texts)))


def _list(heading: str, items: Iterable[str]) -> str:
    return f"{heading}\n{_wrapped(*items, bullet='  - ')}"


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
