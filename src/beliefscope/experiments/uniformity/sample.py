"""Affirmative statements, with their negations if the probe trains on those too."""

import pandas as pd

from beliefscope.activations.tasks import ACCURACY_PROMPT
from beliefscope.experiments.needs import Needs
from beliefscope.experiments.statements import Statements
from beliefscope.experiments.uniformity.params import UniformityParams
from beliefscope.params.file import Params
from beliefscope.probes.catalogue import needs_negations
from beliefscope.stats.splits import require_reseeded_split
from beliefscope.stats.tables import Tables, Unsupported
from beliefscope.text.forms import SIMPLE_FORMS


def sample(statements: Statements, params: Params) -> Needs:
    forms = SIMPLE_FORMS if needs_negations(params[UniformityParams].probe) else ["affirmative"]
    rows = statements.choose(params[UniformityParams].data, forms)
    return Needs({"uniformity": rows}, {ACCURACY_PROMPT: rows})


def check(samples: Tables, params: Params) -> None:
    rows, own = samples["uniformity"], params[UniformityParams]
    require_domains(rows)
    require_reseeded_split(rows, own.test_share, own.seeds, needs_negations(own.probe))


def require_domains(rows: pd.DataFrame) -> None:
    if rows.loc[rows["for_test"], "domain"].nunique() < 2:
        raise Unsupported(
            "Uniformity compares domains, and the statements have only one. Add a `domain` column."
        )
