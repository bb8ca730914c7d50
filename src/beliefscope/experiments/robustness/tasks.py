"""The activations of rewrites, which Robustness and the export share."""

from beliefscope.activations.tasks import Task
from beliefscope.experiments.robustness.params import RobustnessParams
from beliefscope.params.file import Params


def tasks_by_position(params: Params) -> dict[str, Task]:
    """`extract.position` comes first. One pass over a prompt serves them all."""
    return {
        position: Task(
            f"rewrites_{position}", depths=tuple(params[RobustnessParams].depths), position=position
        )
        for position in (params.extract.position, *params[RobustnessParams].positions)
    }
