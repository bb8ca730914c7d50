"""The report's first screen, for a terminal."""

import textwrap
from collections.abc import Sequence

import pandas as pd

from beliefscope.report import comparison
from beliefscope.report.answer import answer
from beliefscope.report.findings import ModelResults
from beliefscope.report.summary import WORDS, Row, caveats, switched_off, table_rows
from beliefscope.text.phrasing import KIND_NAMES, interval

WIDTH = 120


def headline(models: Sequence[ModelResults], differences: pd.DataFrame) -> str:
    return "\n".join(_one_model(models[0]) if len(models) == 1 else _several(models, differences))


def _one_model(results: ModelResults) -> list[str]:
    lines = _wrapped(f"Does {results.model} represent truth? {answer(results)}")
    lines += [f"  Caveat: {caveat.text}" for caveat in caveats(results)]
    lines += [f"  {row.finding.title}: {_verdicts(row)}. {row.gists[0]}" for row in table_rows(results)]
    if off := switched_off(results):
        lines.append(f"  {off}")
    return lines


def _several(models: Sequence[ModelResults], differences: pd.DataFrame) -> list[str]:
    lines = _wrapped(f"Does each model represent truth? {comparison.answer(models, differences)}")
    lines += [f"  Caveat: {caveat.text}" for caveat in comparison.caveats(models, differences)]
    for number, results in enumerate(models, 1):
        score = results.score("residual", "held_out_accuracy")
        figure = f" Test accuracy at its best layer is {interval(score.value, score.low, score.high)}."
        lines.append(
            f"  {number}. {results.model}: {answer(results).lead}.{figure if pd.notna(score.value) else ''}"
        )
    if off := comparison.switched_off_for_all(models):
        lines.append(f"  {off}")
    return lines


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, WIDTH, break_long_words=False, break_on_hyphens=False)


def _verdicts(row: Row) -> str:
    if not row.is_split:
        return WORDS[row.word]
    return ", ".join(
        f"{WORDS[word]} in {KIND_NAMES.get(kind, 'all sites')}" for kind, word in row.words.items()
    )
