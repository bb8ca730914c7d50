"""Write docs/results.md from a finished run of the `study` profile: python study/page.py WORKSPACE.

Without a workspace, it rewrites only the sections that come from the CSV files in this folder.
"""

import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

import claims
import figures
import jinja2
import pandas as pd
from claims import NAMES, ran
from collect import MODELS
from padding import CONDITIONS
from replication import DEFAULTS, STEPS

from beliefscope.experiments.answers.exhibits import SIGNALS
from beliefscope.params.corpus import FACTS_PER_DOMAIN
from beliefscope.params.file import load_params
from beliefscope.pipeline.reporting import report_of
from beliefscope.report.findings import ModelResults, Report
from beliefscope.stats.estimates import with_correct
from beliefscope.text.phrasing import KIND_NAMES, interval, number, percent
from beliefscope.workspace.layout import Workspace

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent / "docs"
SECTIONS = ("replication", "papers")  # each has a template of its name, and needs no run of the study
Evidence = dict[str, list[claims.Check]]  # by model, or by pair of models


def evidence(audits: Mapping[str, ModelResults]) -> dict[str, Evidence]:
    """A claim about two models goes by the name of the one that should be ahead."""
    (_, base), (instruct_name, instruct), (large_name, large), _ = audits.items()

    def each(claim: Callable[[ModelResults], Iterable[claims.Check]], stage: str) -> Evidence:
        return {name: list(claim(audit)) for name, audit in ran(audits, stage).items()}

    return {
        "readable": each(claims.readable, "accuracy"),
        "knows_more": each(claims.knows_more, "accuracy"),
        "heads_accuracy": each(claims.heads_in_accuracy, "accuracy"),
        "heads_steering": each(claims.heads_in_steering, "steer"),
        "instruct_accuracy": {instruct_name: list(claims.beats_in_accuracy(instruct, base))},
        "instruct_steering": {instruct_name: list(claims.beats_in_steering(instruct, base))},
        "larger_accuracy": {large_name: list(claims.beats_in_accuracy(large, instruct))},
        "larger_steering": {large_name: list(claims.beats_in_steering(large, instruct))},
        "amplification": each(claims.amplification_helps, "reliance"),
        "negation": each(claims.fails_on_negation, "logic"),
        "ttpd": each(claims.ttpd_mends, "logic"),
        "coherent": each(claims.more_coherent, "probability"),
        "uniform": each(claims.uniform, "uniformity"),
        "statement_probe": each(claims.statement_probe_transfers, "answers"),
        "marker": each(claims.full_certainty_harms, "answers"),
    }


def stated(audit: ModelResults, kind: str, name: str) -> str:
    return interval(*claims.scored(audit, kind, name))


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


def wrong_unsteered(audit: ModelResults, label: int) -> float:
    """The share of the statements with this label that the model gets wrong, under the steering prompt."""
    rows = claims.steered(audit, "heads").query("label == @label")
    return float(((rows["unsteered_p_true"] > rows["unsteered_p_false"]) != label).mean())


def edited(audit: ModelResults, kind: str, edit: str, vector: str = "theta") -> pd.Series:
    """The model's own answer under one of Reliance's edits."""
    table = audit.table("reliance", "outcomes").set_index(["kind", "edit", "vector"])
    return table.loc[kind, edit, vector]


def rewrites(audit: ModelResults) -> pd.DataFrame:
    table = audit.table("robustness", "families")
    return table.query("position == 'prompt_end' and trained_on == 'plain'").set_index("family")


def curves(file: Path, conditions: Iterable[str], layers: pd.Index) -> dict[str, pd.DataFrame]:
    """Accuracy by layer under each condition."""
    table = pd.read_csv(file, index_col="layer")
    found = {condition: table[table["condition"] == condition] for condition in conditions}
    if missing := [condition for condition, curve in found.items() if not curve.index.equals(layers)]:
        sys.exit(f"{file.name} has no whole curve for {missing}. Run {file.stem}.py to its end.")
    return found


def replication() -> figures.Replication:
    authors = pd.read_csv(HERE / "gpt2_large_authors.csv", index_col="layer")
    steps = curves(HERE / "replication.csv", STEPS, authors.index)
    return figures.Replication(authors, steps, curves(HERE / "padding.csv", CONDITIONS, authors.index))


def templates() -> jinja2.Environment:
    """With all that needs no run of the study."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["fewest_rows"] = fewest_rows
    helpers = (stated, by_domain, wrong_unsteered, best_single, edited, rewrites, interval, number, percent)
    environment.globals.update(
        {helper.__name__: helper for helper in helpers},
        papers=pd.read_csv(HERE / "papers.csv")[
            ["profile", "model", "prompts", "tokens to compute", "new bytes"]
        ],
        replication=replication(),
        against_wording=pd.read_csv(HERE / "against_wording.csv").iloc[0],
        defaults=DEFAULTS,
        facts_per_domain=FACTS_PER_DOMAIN,
        claims=claims,
        kinds=KIND_NAMES,
        names=NAMES,
        signals=SIGNALS,
    )
    return environment


def render(results: Report, audits: Mapping[str, ModelResults]) -> tuple[str, str]:
    """The page, and the README's table."""
    environment = templates()
    environment.globals.update(
        audits=audits,
        section=section,
        ran=partial(ran, audits),
        params=results.params,
        versions=results.versions,
        evidence=evidence(audits),
    )
    page, headline = (
        environment.get_template(f"{name}.md.jinja").render().strip() for name in ("results", "headline")
    )
    return page + "\n", headline


def section(name: str) -> str:
    return templates().get_template(f"{name}.md.jinja").render().strip()


def fill(file: Path, name: str, text: str) -> None:
    """Replaces what stands between `<!-- name -->` and the next `<!-- end -->`."""
    before, opening, rest = file.read_text().partition(f"<!-- {name} -->\n")
    file.write_text(before + opening + text + rest[rest.index("\n<!-- end -->") :])


def write_study(folder: str) -> None:
    workspace = Workspace(Path(folder))
    results = report_of(workspace, load_params(workspace.params), complete=True)
    by_model = {audit.model: audit for audit in results.models}
    audits = {name: by_model[model] for model, name in MODELS.items()}
    page, headline = render(results, audits)
    (DOCS / "results.md").write_text(page)
    fill(HERE.parent / "README.md", "study", headline)
    figures.draw(audits, DOCS / "figures")


def main(folder: str | None = None) -> None:
    if folder:
        write_study(folder)
    for name in SECTIONS:
        fill(DOCS / "results.md", name, section(name))
    figures.draw_replication(replication(), DOCS / "figures")


if __name__ == "__main__":
    main(*sys.argv[1:])
