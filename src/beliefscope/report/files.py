"""Exhibits as files for a paper: figures as PNG and SVG, tables as CSV and LaTeX."""

import warnings
from pathlib import Path

import pandas as pd

from beliefscope.report.exhibit import Exhibit
from beliefscope.report.latex import latex
from beliefscope.report.style import theme
from beliefscope.text.escaping import escape_table
from beliefscope.text.phrasing import number

DPI = 150


def save(exhibit: Exhibit, folder: Path) -> bool:
    """Writes its files, and says whether the PNG's font had every character. The same results give the same bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob(f"{exhibit.name}.*"):
        stale.unlink()  # never write through a link into DVC's cache
    stem = folder / exhibit.name
    if isinstance(exhibit.content, pd.DataFrame):
        escape_table(exhibit.content).to_csv(stem.with_suffix(".csv"), index=False)
        stem.with_suffix(".tex").write_text(
            latex(list(map(str, exhibit.content)), *cells(exhibit.content)), encoding="utf-8"
        )
        return True
    with theme(), warnings.catch_warnings(record=True, action="always") as caught:
        figure = exhibit.content()
        figure.set_dpi(DPI)
        if layout := figure.get_layout_engine():
            # With a layout engine of any kind, saving in each format would draw the figure twice.
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(stem.with_suffix(".png"), dpi=DPI, metadata={"Software": None})
        figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None, "Creator": None})
    others = [warning for warning in caught if not str(warning.message).startswith("Glyph")]
    for warning in others:
        warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    return len(others) == len(caught)


def cells(table: pd.DataFrame) -> tuple[list[list[str]], list[bool]]:
    """Every cell as text, and for each column whether it holds numbers."""
    columns, numeric = [], []
    for name, column in table.items():
        if pd.api.types.is_float_dtype(column):
            texts = [_decimal(value, str(name)) for value in column]
        else:
            texts = ["–" if pd.isna(value) else str(value) for value in column]
        columns.append(texts)
        numeric.append(pd.api.types.is_numeric_dtype(column))
    return [list(row) for row in zip(*columns, strict=True)], numeric


def _decimal(value: float, heading: str) -> str:
    if heading in ("α", "factor"):
        return f"{value:g}"
    if heading in ("p", "p, shuffled"):
        return "< 0.001" if value < 0.0005 else number(value, 3)
    return number(value)
