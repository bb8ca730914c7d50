"""The report as one HTML file that needs no network. It renders results and decides nothing."""

import base64
import hashlib
import io
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from ruamel.yaml import YAML

from beliefscope.report import comparison
from beliefscope.report.explore import explorable
from beliefscope.report.findings import Report
from beliefscope.report.rendering import data_uri
from beliefscope.report.sections import Contents
from beliefscope.report.summary import MEANINGS, TRUST, WORDS
from beliefscope.text.phrasing import KIND_NAMES

HERE = Path(__file__).parent
# Named in full, because the `fingerprint` stage looks for these names here.
TEMPLATES = ("page.html", "parts.html", "first_screen.html", "explore.html", "reproduce.html")
SCRIPTS = ("page.js", "explore.js")


def write_report(report: Report, page: Path, paper: Path, *, complete: bool) -> None:
    """Also saves the exhibits under `paper`."""
    script, params = "".join(map(_text, SCRIPTS)), _pinned_params(report)
    environment = jinja2.Environment(
        loader=jinja2.DictLoader({name: _text(name) for name in TEMPLATES}),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    contents = Contents(report, paper, complete=complete)
    environment.globals.update(
        kind_names=KIND_NAMES,
        words=WORDS,
        meanings=MEANINGS,
        trust=TRUST,
        comparison=comparison,
        contents=contents,
    )
    html = environment.get_template("page.html").render(
        report=report,
        complete=complete,
        data=explorable(report),
        params=params,
        params_file=data_uri(params.encode(), ".yaml"),
        references=pd.read_csv(HERE / "references.csv").to_numpy(),
        style=_text("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    page.unlink(missing_ok=True)
    page.write_bytes(html.encode())


def _text(name: str) -> str:
    return (HERE / name).read_text(encoding="utf-8")


def _pinned_params(report: Report) -> str:
    """With each hub model's commit and dtype, so that the same weights are found after the hub has moved on."""
    options: dict[str, Any] = dict(report.params["model_options"])
    for results in report.models:
        pins = ["dtype"] if results.identity["revision"].startswith("sha256:") else ["revision", "dtype"]
        options[results.model] = options.get(results.model, {}) | {key: results.identity[key] for key in pins}
    text, writer = io.StringIO(), YAML()
    writer.width = 100
    writer.dump(report.params | {"model_options": options}, text)
    return text.getvalue()
