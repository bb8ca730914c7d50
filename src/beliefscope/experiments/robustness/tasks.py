"""The activations of rewrites, which Robustness and the export share."""

from beliefscope.experiments.needs import Task
from beliefscope.params.file import Params


def tasks_by_position(params: Params) -> dict[str, Task]:
    """`extract.position` comes first. One pass over a prompt serves them all."""
    return {
        position: Task(f"rewrites_{position}", depths_key="robustness.depths", position=position)
        for position in (params.extract.position, *params.robustness.positions)
    }
