"""The statements of the sweep."""

from beliefscope.activations.tasks import ACCURACY_PROMPT
from beliefscope.corpus.statements.sampling import sources
from beliefscope.experiments.needs import Needs
from beliefscope.experiments.statements import Statements
from beliefscope.params.file import Params
from beliefscope.stats.splits import block_folds, rows_to_fit
from beliefscope.stats.tables import Tables


def sample(statements: Statements, params: Params) -> Needs:
    """Directions always come from affirmative statements, whichever forms are swept."""
    rows = statements.choose(params.probe.data, {*params.probe.forms, "affirmative"})
    rows = rows.assign(dataset=sources(statements.rows, params.probe.data.datasets))
    return Needs({"probe": rows}, {ACCURACY_PROMPT: rows})


def check(samples: Tables, params: Params) -> None:
    block_folds(rows_to_fit(samples["probe"], params.probe.forms), params.probe.folds)
    rows_to_fit(samples["probe"])
