"""The statements that are steered, and those from which the direction is fitted."""

from collections.abc import Mapping, Sequence

import pandas as pd

from beliefscope.experiments.needs import ACCURACY_PROMPT, Needs
from beliefscope.experiments.statements import Statements
from beliefscope.forms import SIMPLE_FORMS
from beliefscope.params.file import Params
from beliefscope.probes.catalogue import PROBES, make_probe
from beliefscope.stats.splits import in_role
from beliefscope.stats.tables import Tables, Unsupported

SIGNS = {"to_true": 1, "to_false": -1}  # +α on false statements, −α on true ones


def sample(statements: Statements, params: Params) -> Needs:
    fitted = statements.choose(params.probe.data, direction_forms(params.use.direction))
    return Needs(
        {"use": statements.choose(params.use.data), "use_direction": fitted}, {ACCURACY_PROMPT: fitted}
    )


def check(samples: Tables, params: Params) -> None:
    direction_rows(samples["use_direction"], params.use.direction)
    steered_statements(samples["use"], "tune", params.use.statements)
    steered_statements(samples["use"], "test", params.steer.statements)


def direction_forms(direction: str) -> Sequence[str]:
    return SIMPLE_FORMS if direction in PROBES and make_probe(direction).needs_negations else ["affirmative"]


def direction_rows(rows: pd.DataFrame, direction: str) -> pd.DataFrame:
    forms = direction_forms(direction)
    develop = in_role(rows[rows["form"].isin(forms)], "develop")
    if develop["form"].nunique() < len(forms):
        raise Unsupported(f"The {direction} direction needs negations, and there are none.")
    return develop


def steered_statements(rows: pd.DataFrame, role: str, count: int) -> Mapping[str, pd.DataFrame]:
    """By direction, the statements to push towards the wrong answer. Domains take turns, and so do their groups."""
    chosen = in_role(rows[rows["form"] == "affirmative"], role).sort_values(["rank", "id"])
    # Rank alone would favour the largest dataset: its cap leaves only the very lowest ranks.
    for within in (["domain", "rank"], ["domain"]):
        chosen = chosen.iloc[chosen.groupby(["label", *within]).cumcount().argsort(kind="stable")]
    parts = {name: chosen[chosen["label"] == int(sign < 0)].head(count // 2) for name, sign in SIGNS.items()}
    sizes: Sequence[int] = [len(part) for part in parts.values()]
    if min(sizes) < min(2, count // 2):
        raise Unsupported(f"Too few statements: the {role} blocks hold {sizes[1]} true and {sizes[0]} false.")
    return parts
