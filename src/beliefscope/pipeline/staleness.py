"""`dvc exp show` lists every metrics file that it finds, current or not. So stale ones are removed."""

import hashlib
from collections.abc import Sequence

from beliefscope.pipeline import layout
from beliefscope.pipeline.tables import read_json


def probes_digest(model: str) -> dict[str, str]:
    """What steering's metrics record of the sites and directions that they were measured with."""
    digest = hashlib.sha256()
    for path in sorted(layout.results("probe", model).iterdir()):
        digest.update(path.read_bytes())
    return {"probes": digest.hexdigest()[:8]}


def withdraw_stale_metrics(models: Sequence[str]) -> None:
    """After the probe report. The stages that follow it write these again, if they run."""
    (layout.REPORTS / "scorecard.json").unlink(missing_ok=True)
    for model in models:
        for path in (layout.metrics(stage, model) for stage in ("steer_search", "steer")):
            if path.exists() and not probes_digest(model).items() <= read_json(path).items():
                path.unlink()
