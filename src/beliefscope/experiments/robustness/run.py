"""Robustness at each position."""

from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.robustness.analysis import robustness
from beliefscope.experiments.robustness.sample import check
from beliefscope.experiments.robustness.tasks import tasks_by_position
from beliefscope.stats.tables import Tables


def run(inputs: Inputs) -> Tables:
    inputs.table("probe", "sites")  # the verdict needs the sweep's test for leaks
    rows, params = inputs.sample("robustness"), inputs.params
    check({"robustness": rows}, params)
    stores = {position: inputs.store(task) for position, task in tasks_by_position(params).items()}
    return robustness(stores, rows, params.probe)
