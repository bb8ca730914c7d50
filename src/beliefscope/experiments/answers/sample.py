"""Answers needs no statements of its own. The `questions` and `ask` stages prepare its data."""

from beliefscope.experiments.needs import Needs
from beliefscope.experiments.statements import Statements
from beliefscope.params.file import Params


def sample(statements: Statements, params: Params) -> Needs:
    return Needs()
