"""Statements in all four logical forms."""

import pandas as pd

from beliefscope.activations.tasks import ACCURACY_PROMPT
from beliefscope.experiments.logic.params import FACTS_PER_DOMAIN, LogicParams
from beliefscope.experiments.needs import Needs
from beliefscope.experiments.statements import Statements
from beliefscope.params.file import Params
from beliefscope.probes.catalogue import needs_negations
from beliefscope.stats.splits import require_reseeded_split
from beliefscope.stats.tables import Tables, Unsupported
from beliefscope.text.forms import FORMS


def sample(statements: Statements, params: Params) -> Needs:
    rows = statements.choose(params[LogicParams].data, FORMS, FACTS_PER_DOMAIN)
    return Needs({"logic": rows}, {ACCURACY_PROMPT: rows})


def check(samples: Tables, params: Params) -> None:
    rows, logic = samples["logic"], params[LogicParams]
    require_negations(rows)
    require_reseeded_split(rows, logic.test_share, logic.seeds, needs_negations(logic.probe))


def require_negations(rows: pd.DataFrame) -> None:
    if "negation" not in set(rows["form"]):
        raise Unsupported("The statements have no negations. Supply a `negation` column.")
