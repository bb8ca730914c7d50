"""Results that need the model can outlive the probes that they rest on, as on a machine without the model."""

import hashlib

from beliefscope.workspace.files import read_json
from beliefscope.workspace.layout import Workspace


def probes_digest(workspace: Workspace, model: str) -> dict[str, str]:
    """What the metrics of such a stage record of the sites and directions that they were measured with."""
    digest = hashlib.sha256()
    for path in sorted(workspace.results("probe", model).iterdir()):
        digest.update(path.read_bytes())
    return {"probes": digest.hexdigest()[:8]}


def rests_on_current_probes(workspace: Workspace, stage: str, model: str) -> bool:
    metrics = workspace.metrics(stage, model)
    return metrics.exists() and probes_digest(workspace, model).items() <= read_json(metrics).items()
