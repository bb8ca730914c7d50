"""The statements of the sweep, some of them in every logical form."""

from beliefscope.experiments.needs import ACCURACY_PROMPT, Needs
from beliefscope.experiments.statements import Statements, with_fewer_derived
from beliefscope.forms import FORMS
from beliefscope.params.file import Params
from beliefscope.stats.splits import block_folds, develop_and_test
from beliefscope.stats.tables import Tables


def sample(statements: Statements, params: Params) -> Needs:
    rows = with_fewer_derived(statements.choose(params.probe.data, FORMS), params.export.forms_per_domain)
    return Needs({"export": rows}, {ACCURACY_PROMPT: rows})


def check(samples: Tables, params: Params) -> None:
    develop, _ = develop_and_test(samples["export"], FORMS)
    block_folds(develop, params.probe.folds)
