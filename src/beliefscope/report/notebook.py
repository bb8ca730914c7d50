"""The report's first screen, for a notebook."""

import html
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from beliefscope.report import comparison
from beliefscope.report.findings import ModelResults
from beliefscope.report.opening import opening
from beliefscope.report.summary import TRUST, WORDS, caveats, notices, switched_off, table_rows


def notebook_html(
    models: Sequence[ModelResults],
    differences: pd.DataFrame,
    data_notes: Iterable[str],
    files: Iterable[tuple[str, Path]],
) -> str:
    parts = []
    if len(models) > 1:
        parts.append(_tag("p", " ".join(comparison.sentences(models, differences))))
        parts.append(_list(caveat.text for caveat in comparison.caveats(models, differences)))
    parts += [*map(_one_model, models), _list(data_notes)]
    parts += [f"<p>{title}: {_tag('code', path)}</p>" for title, path in files]
    # These classes stop Jupyter from reading dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _one_model(results: ModelResults) -> str:
    found, first, rows = opening(results), caveats(results), table_rows(results)
    cells = [
        (row.finding.title, sites, WORDS[word], reason) for row in rows for sites, word, reason in row.reasons
    ]
    sentences = [*(text for row in rows for text in row.finding.takeaways), switched_off(results)]
    parts = [_tag("h4", results.model), _tag("p", f"{found.answer} {found.data} {found.untested}".strip())]
    for heading, claims in found.lists.items():
        parts += [_tag("b", heading), _list(claim.text for claim in claims)]
    parts += [_tag("b", TRUST), _list(caveat.text for caveat in first)]
    parts += [_table(cells), *(_tag("p", text) for text in sentences if text)]
    if others := [notice.text for notice in notices(results) if notice not in first]:
        parts.append(f"<details><summary>Other warnings</summary>{_list(others)}</details>")
    return "".join(parts)


def _tag(name: str, content: object, attributes: str = "") -> str:
    return f"<{name}{attributes}>{html.escape(str(content))}</{name}>"


def _table(rows: Iterable[tuple[str, ...]]) -> str:
    def line(cells: tuple[str, ...], name: str) -> str:
        return "<tr>" + "".join(_tag(name, cell, ' style="text-align: left"') for cell in cells) + "</tr>"

    head = line(("criterion", "sites", "verdict", "reason"), "th")
    return f"<table><thead>{head}</thead><tbody>{''.join(line(row, 'td') for row in rows)}</tbody></table>"


def _list(lines: Iterable[str]) -> str:
    return f"<ul>{''.join(_tag('li', line) for line in lines)}</ul>"
