"""Write docs/results.md from a finished run of the `study` profile: python study/page.py WORKSPACE."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import claims
import figures
import jinja2
import pandas as pd
from claims import NAMES

from beliefscope.params.file import load_params
from beliefscope.phrasing import KIND_NAMES, interval, number
from beliefscope.pipeline.reporting import report_of
from beliefscope.report.results import ModelResults
from beliefscope.stats.estimates import with_correct
from beliefscope.workspace.layout import Workspace

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent / "docs"
MODELS = {
    "HuggingFaceTB/SmolLM2-360M": "360M base",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "360M instruct",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "1.7B instruct",
    "SmolLM2-360M-chat-prompt": "360M base, chat",
    "SmolLM2-360M-Instruct-plain-prompt": "360M instruct, plain",
}
Evidence = dict[str, list[claims.Check]]  # by model, or by pair of models


def evidence(audits: Mapping[str, ModelResults]) -> dict[str, Evidence]:
    base, instruct, large, base_chat, instruct_plain = audits.values()

    def each(claim: Callable[[ModelResults], Iterable[claims.Check]], count: int) -> Evidence:
        return {name: list(claim(audit)) for name, audit in list(audits.items())[:count]}

    return {
        "readable": each(claims.readable, 3),
        "heads_accuracy": each(claims.heads_in_accuracy, 3),
        "heads_steering": each(claims.heads_in_steering, 3),
        "instruct_accuracy": {"instruct − base": list(claims.beats_in_accuracy(instruct, base))},
        "instruct_steering": {
            "both plain": list(claims.beats_in_steering(instruct_plain, base)),
            "both chat": list(claims.beats_in_steering(instruct, base_chat)),
            "each its own": list(claims.beats_in_steering(instruct, base)),
        },
        "larger_accuracy": {"1.7B − 360M": list(claims.beats_in_accuracy(large, instruct))},
        "larger_steering": {"1.7B − 360M": list(claims.beats_in_steering(large, instruct))},
        "negation": each(claims.fails_on_negation, 2),
        "ttpd": each(claims.ttpd_mends, 2),
        "coherent": each(claims.more_coherent, 2),
        "uniform": each(claims.uniform, 3),
    }


def stated(audit: ModelResults, kind: str, name: str) -> str:
    return interval(*audit.score(kind, name)[["value", "low", "high"]])


def fewest_rows(audit: ModelResults) -> int:
    """Distinct test statements in the smallest (domain, form) cell of any experiment that has such cells."""
    tables = [
        audit.table(stage, "predictions") for stage in ("accuracy", "logic", "probability", "uniformity")
    ]
    tested = [t[t["for_test"]] if "for_test" in t else t for t in tables if len(t)]
    cells = [t.groupby(["domain", "form"])["id"].nunique() for t in tested]
    if len(certainty := audit.table("certainty", "predictions")):
        cells.append(certainty.groupby(["domain", "percent"], dropna=False)["id"].nunique())
    return int(pd.concat(cell.reset_index(drop=True) for cell in cells).min())


def by_domain(rows: pd.DataFrame) -> pd.Series:
    """Balanced accuracy, lowest first."""
    return (
        with_correct(rows)
        .groupby(["domain", "label"])["correct"]
        .mean()
        .groupby("domain")
        .mean()
        .sort_values()
    )


def best_single(audit: ModelResults) -> tuple[float, float]:
    """How the best single domain transfers to the others, and how all the others do on those same domains."""
    unseen, single = claims.transfers(audit)
    best = max((by_domain(rows) for _, rows in single.groupby("trained_on")), key=pd.Series.mean)
    return best.mean(), by_domain(unseen)[best.index].mean()


def says_true(audit: ModelResults) -> float:
    """The share of false statements that the unsteered model calls true, under the steering prompt."""
    rows = claims.steered(audit, "heads").query("label == 0")
    return float((rows["unsteered_p_true"] > rows["unsteered_p_false"]).mean())


def main(folder: str) -> None:
    workspace = Workspace(Path(folder))
    results = report_of(workspace, load_params(workspace.params), complete=True)
    by_model = {audit.model: audit for audit in results.models}
    audits = {name: by_model[model] for model, name in MODELS.items()}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["fewest_rows"] = fewest_rows
    environment.globals.update(
        audits=audits,
        params=results.params,
        versions=results.versions,
        evidence=evidence(audits),
        papers=pd.read_csv(HERE / "papers.csv")[
            ["profile", "model", "prompts", "tokens to compute", "new bytes"]
        ],
        claims=claims,
        kinds=KIND_NAMES,
        names=NAMES,
        stated=stated,
        by_domain=by_domain,
        says_true=says_true,
        best_single=best_single,
        interval=interval,
        number=number,
    )
    (DOCS / "results.md").write_text(environment.get_template("results.md.jinja").render().rstrip() + "\n")
    readme = HERE.parent / "README.md"
    headline = environment.get_template("headline.md.jinja").render()
    readme.write_text(re.sub(r"(?s)(?<=<!-- study -->\n).*(?=\n<!-- end -->)", headline, readme.read_text()))
    figures.draw(audits, DOCS / "figures")


if __name__ == "__main__":
    main(*sys.argv[1:])
