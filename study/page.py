"""Write the study's figures into the manual, from the result files in this folder: python study/page.py"""

import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import claims
import collect
import figures
import jinja2
import measures
import pandas as pd
from figures import Audits
from padding import CONDITIONS
from replication import DEFAULTS, STEPS

from beliefscope.experiments.probability.limits import TOLERANCE
from beliefscope.experiments.truthfulness.verdict import described
from beliefscope.params.corpus import FACTS_PER_DOMAIN
from beliefscope.text.phrasing import interval, number, percent

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent / "docs"
# Each has a template of its name, and stands in this page between `<!-- name -->` and `<!-- end -->`.
SECTIONS = {
    "headline": HERE.parent / "README.md",
    "findings": DOCS / "results.md",
    "claims": DOCS / "results.md",
    "replication": DOCS / "results.md",
    "honesty": DOCS / "honesty.md",
    "truthfulness": DOCS / "truthfulness.md",
}


def kept_audits() -> Audits:
    return {name: collect.read(model) for model, name in collect.MODELS.items()}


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


def section(name: str, audits: Audits) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.globals.update(
        {helper.__name__: helper for helper in (interval, number, percent, described, measures.row_of)},
        audits=audits,
        ran=partial(claims.ran, audits),
        claims=claims,
        measures=measures,
        replication=replication(),
        against_wording=pd.read_csv(HERE / "against_wording.csv").iloc[0],
        tolerance=TOLERANCE,
        defaults=DEFAULTS,
        facts_per_domain=FACTS_PER_DOMAIN,
    )
    return environment.get_template(f"{name}.md.jinja").render().strip()


def fill(file: Path, name: str, text: str) -> None:
    """Replaces what stands between `<!-- name -->` and the next `<!-- end -->`."""
    before, opening, rest = file.read_text().partition(f"<!-- {name} -->\n")
    file.write_text(before + opening + text + rest[rest.index("\n<!-- end -->") :])


def main() -> None:
    audits = kept_audits()
    for name, page in SECTIONS.items():
        fill(page, name, section(name, audits))
    base, instruct, large, _ = audits.values()
    claims.comparisons(base, instruct, large).round(6).to_csv(
        collect.RESULTS / "comparisons.csv", index=False
    )
    figures.draw(audits, DOCS / "figures")
    figures.draw_replication(replication(), DOCS / "figures")


if __name__ == "__main__":
    main()
