"""An exhibit as the page holds it, with the files that it offers for download."""

import base64
import html
import re
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from beliefscope.report.exhibit import Exhibit
from beliefscope.report.files import cells
from beliefscope.report.terms import Reader, Term

MOST_ROWS = 200  # of a table on the page; its files have them all
PIXELS_PER_POINT = 1.45
MEDIA_TYPES = {
    ".svg": "image/svg+xml",
    ".csv": "text/csv",
    ".tex": "application/x-tex",
    ".yaml": "application/yaml",
}
PROSE = ("statement", "text", "question", "answer", "right answers")  # columns whose words are not our terms


@dataclass(frozen=True)
class Rendered:
    exhibit: Exhibit
    terms: list[Term]
    files: dict[str, str]  # data URIs, by suffix
    width: int = 0  # of a figure, in pixels
    height: int = 0
    columns: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    numeric: list[bool] = field(default_factory=list)
    all_rows: int = 0


def data_uri(content: bytes, suffix: str) -> str:
    return f"data:{MEDIA_TYPES[suffix]};base64,{base64.b64encode(content).decode()}"


def render(exhibit: Exhibit, folder: Path, reader: Reader) -> Rendered:
    """From the files that `save` left in the folder."""
    stem, table = folder / exhibit.name, exhibit.content
    if isinstance(table, pd.DataFrame):
        files = {
            suffix: data_uri(stem.with_suffix(suffix).read_bytes(), suffix) for suffix in (".csv", ".tex")
        }
        (rows, numeric), columns = cells(table.head(MOST_ROWS)), list(map(str, table.columns))
        words = {cell for row in rows for name, cell in zip(columns, row, strict=True) if name not in PROSE}
        terms = reader.new_terms(exhibit.title, exhibit.caption, *columns, *words)
        return Rendered(
            exhibit, terms, files, columns=columns, rows=rows, numeric=numeric, all_rows=len(table)
        )
    svg = stem.with_suffix(".svg").read_text(encoding="utf-8")
    words = set(map(html.unescape, re.findall(r"<text\b[^>]*>([^<]*)", svg)))
    width, height = (round(float(size) * PIXELS_PER_POINT) for size in re.findall(r'="([\d.]+)pt"', svg)[:2])
    terms = reader.new_terms(exhibit.title, exhibit.caption, *words)
    return Rendered(exhibit, terms, {".svg": data_uri(svg.encode(), ".svg")}, width, height)
