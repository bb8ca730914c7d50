"""Results can outlive what they were made from: on a machine without the model, or after a run that was cut short."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from beliefscope.params.file import Params
from beliefscope.params.yaml_files import read_yaml
from beliefscope.workspace.files import read_json
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.provenance import digest

CORPUS_PARAMS = ("datasets", "augment", "splits")


def probes_digest(workspace: Workspace, model: str) -> dict[str, str]:
    """What the metrics of a stage that needs the model record of the sites and directions that it used."""
    return {"probes": digest(workspace.results("probe", model))}


def rests_on_current_probes(workspace: Workspace, stage: str, model: str) -> bool:
    metrics = workspace.metrics(stage, model)
    return metrics.exists() and probes_digest(workspace, model).items() <= read_json(metrics).items()


def params_digests(params: Params, keys: Iterable[str], model: str = "") -> dict[str, str]:
    """By key. Of `model_options`, only those of `model` count. A key that a later version adds changes none."""
    given, digests = params.model_dump(mode="json", exclude_defaults=True), {}
    for key in keys:
        path = [key, model] if key == "model_options" else key.split(".")
        value = reduce(lambda section, name: section.get(name, {}), path, given)
        digests[key] = hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
    return digests


def stage_inputs(workspace: Workspace, params: Params, stage: str, model: str) -> dict[str, dict[str, str]]:
    """Digests of the `params` and the `files` that dvc.yaml lists for a stage, without the large activations.

    Only what makes DVC run the stage again may be here. Anything else could differ for good.
    """
    entry = read_yaml(workspace.pipeline)["stages"][stage]["do"]
    keys = [key for key in entry["params"] if isinstance(key, str)]
    paths = [
        Path(path.replace("${item}", model)).as_posix()
        for path in entry["deps"]
        if path.startswith(("activations/samples/", "activations/questions", "reports/tables/", "data/"))
    ]
    return {
        "params": params_digests(params, keys, model),
        "files": {path: digest(workspace.root / path) for path in paths},
    }


def changed_inputs(
    workspace: Workspace, params: Params, recorded: Mapping[str, Any], model: str = ""
) -> Iterator[str]:
    """Names what differs from a record such as that of `stage_inputs`. A file that was never pulled does not."""
    for key, known in recorded.get("params", {}).items():
        if params_digests(params, [key], model)[key] != known:
            yield f"`{key}` in params.yaml"
    for name, known in recorded.get("files", {}).items():
        if (path := workspace.root / name).exists() and digest(path) != known:
            yield name
