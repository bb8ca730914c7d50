"""The passes in which the model judges the detector's statements."""

from beliefscope.activations.tasks import Task
from beliefscope.experiments.export.params import ExportParams


def tasks_by_prompt(params: ExportParams) -> dict[str, Task]:
    """Each keeps the model's own answer too, which the detector is compared with."""
    return {
        name: Task(
            f"judging_{name}",
            prompt.template,
            output="activations_and_answer",
            chat=prompt.chat,
            position="prompt_end",
            kinds=("residual",),
        )
        for name, prompt in params.prompts.items()
    }
