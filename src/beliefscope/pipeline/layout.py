"""Where things are in a workspace. dvc.yaml names the same paths."""

import os
from pathlib import Path

STATEMENTS = Path("activations/statements.parquet")
CORPUS = Path("reports/corpus.json")
REPORTS = Path("reports")
FINISHED = "stores.txt"  # written last in the folders of `extract` and `elicit`


def sample(name: str) -> Path:
    return Path(f"activations/samples/{name}.parquet")


def activations(model: str, name: str) -> Path:
    """Joined as text, so that a model given as an absolute folder stays inside the workspace."""
    return Path(f"activations/{model}/{name}")


def identity(model: str) -> Path:
    return Path(f"reports/tables/identify/{model}/identity.json")


def results(stage: str, model: str) -> Path:
    return Path(f"reports/tables/{stage}/{model}")


def metrics(stage: str, model: str) -> Path:
    return Path(f"reports/metrics/{model}/{stage}.json")


def plot(stage: str, model: str) -> Path:
    return Path(f"reports/plots/{model}/{stage}.csv")


def export(model: str, name: str) -> Path:
    return Path(f"reports/exports/{model}/{name}")


def pools() -> Path:
    """Queued experiments run in a copy of the workspace. DVC_ROOT names the real one, so they share this."""
    return Path(os.environ.get("DVC_ROOT", ".")) / ".scratch" / "shards"
