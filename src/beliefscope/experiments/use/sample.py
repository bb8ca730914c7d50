"""The statements that are steered, and those from which the direction is fitted."""

from collections.abc import Mapping, Sequence

import pandas as pd

from beliefscope.activations.tasks import ACCURACY_PROMPT
from beliefscope.experiments.needs import Needs
from beliefscope.experiments.statements import Statements, evenly_drawn
from beliefscope.experiments.use.params import SteerParams, UseParams
from beliefscope.params.file import Params
from beliefscope.probes.catalogue import TRAIN_ON_NEGATIONS
from beliefscope.stats.splits import rows_to_fit
from beliefscope.stats.tables import Tables, Unsupported
from beliefscope.text.forms import SIMPLE_FORMS

SIGNS = {"to_true": 1, "to_false": -1}  # +α on false statements, −α on true ones


def sample(statements: Statements, params: Params) -> Needs:
    fitted = statements.choose(params[UseParams].data, direction_forms(params[UseParams].direction))
    return Needs(
        {"use": statements.choose(params[UseParams].data), "use_direction": fitted}, {ACCURACY_PROMPT: fitted}
    )


def check(samples: Tables, params: Params) -> None:
    direction_rows(samples["use_direction"], params[UseParams].direction)
    steered_statements(samples["use"], "tune", params[UseParams].statements)
    steered_statements(samples["use"], "test", params[SteerParams].statements)


def direction_forms(direction: str) -> Sequence[str]:
    return SIMPLE_FORMS if direction in TRAIN_ON_NEGATIONS else ["affirmative"]


def direction_rows(rows: pd.DataFrame, direction: str) -> pd.DataFrame:
    forms = direction_forms(direction)
    develop = rows_to_fit(rows, forms)
    if develop["form"].nunique() < len(forms):
        raise Unsupported(f"The {direction} direction needs negations, and there are none.")
    return develop


def steered_statements(rows: pd.DataFrame, role: str, count: int) -> Mapping[str, pd.DataFrame]:
    """By direction, the statements to push towards the wrong answer."""
    chosen = evenly_drawn(rows, role, count)
    return {name: chosen[chosen["label"] == int(sign < 0)] for name, sign in SIGNS.items()}
