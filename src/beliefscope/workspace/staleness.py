"""Results that need the model can outlive the probes that they rest on, as on a machine without the model."""

from beliefscope.workspace.files import read_json
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.provenance import digest


def probes_digest(workspace: Workspace, model: str) -> dict[str, str]:
    """What the metrics of such a stage record of the sites and directions that they were measured with."""
    return {"probes": digest(workspace.results("probe", model))}


def rests_on_current_probes(workspace: Workspace, stage: str, model: str) -> bool:
    metrics = workspace.metrics(stage, model)
    return metrics.exists() and probes_digest(workspace, model).items() <= read_json(metrics).items()
