"""The report as one HTML file that needs no network."""

import base64
import hashlib
import io
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from ruamel.yaml import YAML
from scipy.special import expit

from beliefscope.report import accuracy, certainty, coherence, detector, scorecard, steering, uniformity
from beliefscope.report.files import cells, save
from beliefscope.report.results import KIND_NAMES, Audit, Exhibit, Results
from beliefscope.report.verdicts import verdicts, warnings

HERE = Path(__file__).parent


SECTIONS: dict[str, Callable[[Audit], Iterable[Exhibit]]] = {
    "Accuracy": accuracy.exhibits,
    "Use": steering.exhibits,
    "Coherence": coherence.exhibits,
    "Uniformity": uniformity.exhibits,
    "Certainty": certainty.exhibits,
    "Detector": detector.exhibits,
}


def write_report(results: Results, page: Path, paper: Path, *, with_steering: bool) -> None:
    """Saves exhibits under `paper`. The full report takes the probes' figures as the probe report drew them."""
    own = paper / ("steering" if with_steering else "probes")
    own.mkdir(parents=True, exist_ok=True)

    def rendered(exhibits: Iterable[Exhibit], part: str, model: str = "") -> list[dict[str, Any]]:
        return [_render(e, Path(f"{paper}/{part}/{model}"), draw=paper / part == own) for e in exhibits]

    sections = {
        title: [
            (a.model, rendered(make(a), "steering" if title == "Use" else "probes", a.model))
            for a in results.audits
        ]
        for title, make in SECTIONS.items()
    }
    card = scorecard.exhibits(results.audits)
    card = card if with_steering else (replace(e, name=f"{e.name}_without_use") for e in card)
    sections["Scorecard"] = [("", rendered(card, own.name))]
    script, params = (HERE / "page.js").read_text(encoding="utf-8"), io.StringIO()
    writer = YAML()
    writer.width = 100
    writer.dump(results.params, params)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    html = environment.from_string((HERE / "page.html").read_text(encoding="utf-8")).render(
        results=results,
        with_steering=with_steering,
        summaries=[(audit, verdicts(audit), warnings(audit)) for audit in results.audits],
        sections={t: [p for p in parts if p[1]] for t, parts in sections.items() if any(p[1] for p in parts)},
        kind_names=KIND_NAMES,
        data=[_browsable(audit, results.statements) for audit in results.audits],
        params=params.getvalue(),
        style=(HERE / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    page.unlink(missing_ok=True)
    page.write_bytes(html.encode())


def headline(results: Results) -> str:
    """The first screen, for a terminal."""
    lines = []
    for audit in results.audits:
        lines.append(f"\n{audit.model}")
        for verdict in verdicts(audit):
            for index, (kind, found) in enumerate(verdict.findings.items()):
                control = f" ({found.control})" if found.control else ""
                name = "" if index else verdict.criterion
                lines.append(f"  {name:<23} {KIND_NAMES[kind]:<7} {found.word:<13} {found.figure}{control}")
        lines += [f"  warning: {warning}" for warning in warnings(audit)]
    return "\n".join(lines)


def _render(exhibit: Exhibit, folder: Path, *, draw: bool) -> dict[str, Any]:
    if draw:
        save(exhibit, folder)
    about = {"title": exhibit.title, "caption": exhibit.caption}
    if isinstance(exhibit.content, pd.DataFrame):
        rows, numeric = cells(exhibit.content)
        return about | {"columns": list(exhibit.content.columns), "rows": rows, "numeric": numeric}
    png = (folder / f"{exhibit.name}.png").read_bytes()
    width = int.from_bytes(png[16:20]) * 2 // 3  # from the PNG's header, at 100 pixels an inch
    return about | {"png": base64.b64encode(png).decode(), "width": width}


def _browsable(audit: Audit, statements: pd.DataFrame) -> dict[str, Any]:
    """What the page's script shows: every head, and every test statement."""
    heads, rows = [], []
    if len(sites := audit.table("probe", "sites")):
        heads = _records(
            sites.loc[
                sites["kind"] == "heads", ["layer", "head", "accuracy", "accuracy_std", "control", "rank"]
            ]
        )
    if len(predictions := audit.table("accuracy", "predictions")):
        logits = predictions[predictions["rank"] == 0].pivot(index="id", columns="kind", values="logit")
        if len(others := audit.table("accuracy", "baseline_predictions")):
            logits["answer"] = others.query("baseline == 'answer' and kind == 'residual'").set_index("id")[
                "logit"
            ]
        table = statements.set_index("id").loc[logits.index, ["statement", "domain", "label"]]
        rows = _records(
            table.join(expit(logits.reindex(columns=["residual", "heads", "answer"]).astype(float)))
        )
    return {"model": audit.model, "heads": heads, "statements": rows}


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.round(4).astype(object).where(table.notna(), None).to_dict("records")
