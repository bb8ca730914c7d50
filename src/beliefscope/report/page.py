"""The report as one HTML file that needs no network. It renders results and decides nothing."""

import base64
import hashlib
import io
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from ruamel.yaml import YAML

from beliefscope.errors import InputError
from beliefscope.phrasing import KIND_NAMES
from beliefscope.report import scorecard
from beliefscope.report.exhibit import Exhibit
from beliefscope.report.explore import explorable
from beliefscope.report.files import cells, save
from beliefscope.report.results import Report
from beliefscope.report.summary import WORDS, shown_verdicts, takeaways, warnings

HERE = Path(__file__).parent
Rendered = list[dict[str, Any]]


def paper_folder(paper: Path, *, uses_model: bool) -> Path:
    """Where exhibits are saved. The probe report fills one of these folders, and the whole report the other."""
    return paper / ("steering" if uses_model else "probes")


def write_report(report: Report, page: Path, paper: Path, *, complete: bool) -> None:
    """Saves exhibits under `paper`. The complete report takes the probes' figures as the probe report drew them."""
    script, params = (HERE / "page.js").read_text(encoding="utf-8"), io.StringIO()
    writer = YAML()
    writer.width = 100
    writer.dump(report.params, params)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    html = environment.from_string((HERE / "page.html").read_text(encoding="utf-8")).render(
        report=report,
        complete=complete,
        summaries=[
            (results, shown_verdicts(results), takeaways(results), warnings(results))
            for results in report.models
        ],
        sections=_sections(report, paper, complete),
        kind_names=KIND_NAMES,
        words=WORDS,
        data=[explorable(results, report.statements) for results in report.models],
        params=params.getvalue(),
        style=(HERE / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    page.unlink(missing_ok=True)
    page.write_bytes(html.encode())


def _sections(report: Report, paper: Path, complete: bool) -> dict[str, dict[str, Rendered]]:
    """By section and model. Sections without an exhibit are left out."""
    own = paper_folder(paper, uses_model=complete)
    own.mkdir(parents=True, exist_ok=True)
    sections: dict[str, dict[str, Rendered]] = defaultdict(lambda: defaultdict(list))
    taken: set[Path] = set()

    def add(section: str, model: str, exhibits: Iterable[Exhibit], part: Path) -> None:
        folder = Path(f"{part}/{model}")
        for exhibit in exhibits:
            if folder / exhibit.name in taken:
                raise InputError(f"Two exhibits are named {exhibit.name!r}. Rename the one under {section}.")
            taken.add(folder / exhibit.name)
            if part == own:
                save(exhibit, folder)
            sections[section][model].append(_render(exhibit, folder))

    for chapter in report.chapters:
        for results in report.models:
            part = paper_folder(paper, uses_model=chapter.uses_model)
            add(chapter.section, results.model, chapter.exhibits(results), part)
    card = scorecard.exhibits(report.models)
    add("Scorecard", "", card if complete else (replace(e, name=f"{e.name}_without_use") for e in card), own)
    return sections


def _render(exhibit: Exhibit, folder: Path) -> dict[str, Any]:
    about = {"title": exhibit.title, "caption": exhibit.caption}
    if isinstance(exhibit.content, pd.DataFrame):
        rows, numeric = cells(exhibit.content)
        return about | {"columns": list(exhibit.content.columns), "rows": rows, "numeric": numeric}
    png = (folder / f"{exhibit.name}.png").read_bytes()
    width = int.from_bytes(png[16:20]) * 2 // 3  # from the PNG's header, at 100 pixels an inch
    return about | {"png": base64.b64encode(png).decode(), "width": width}
