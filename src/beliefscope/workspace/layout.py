"""Where things are in a workspace."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

STORE_STAGES = ("extract", "elicit", "ask")  # the stages that write activation stores
FINISHED = "stores.txt"  # written last in the folder of each of them
CODE = "reports/code/"  # holds each stage's fingerprint
DRAFTED = ("activations", "reports", "plugins", "params.yaml", "dvc.yaml")  # what a draft has its own copy of
# No code reads these back, so the user's edit of one can stay in place for as long as our version is the same.
FOR_PEOPLE = (".csv", ".tex", ".svg", ".png", ".html")
RESULT_SUFFIXES = (*FOR_PEOPLE, ".parquet", ".json", ".safetensors")


@dataclass(frozen=True)
class Workspace:
    """A model's name is joined to a path as text, so that an absolute folder stays inside the workspace."""

    root: Path = Path()
    original: Path | None = None  # the real workspace, when DVC runs a queued experiment in a copy of it
    # A draft is where a run builds its results. It reads the workspace's own data, models and pool.
    draft_name: str = ""  # its folder, relative to `scratch`

    @property
    def is_draft(self) -> bool:
        return bool(self.draft_name)

    @property
    def draft(self) -> Self:
        return replace(self, draft_name="draft")

    @property
    def published(self) -> Self:
        return replace(self, draft_name="")

    @property
    def top(self) -> Path:
        """The folder that holds its params and results."""
        return self.scratch / self.draft_name if self.is_draft else self.root

    def path(self, name: str) -> Path:
        """Of a file that dvc.yaml, params.yaml or a record names."""
        return self.top / name if name.partition("/")[0] in DRAFTED else self.root / Path(name).expanduser()

    def name(self, path: Path) -> str:
        return path.relative_to(self.top).as_posix()

    def files(self, names: Iterable[str]) -> list[str]:
        """The names of these files, and of the files in these folders, as far as they exist."""
        paths = [path for name in names for path in (self.top / name, *sorted((self.top / name).rglob("*")))]
        return [self.name(path) for path in paths if path.is_file()]

    @property
    def params(self) -> Path:
        return self.top / "params.yaml"

    @property
    def pipeline(self) -> Path:
        return self.top / "dvc.yaml"

    @property
    def plugins(self) -> Path:
        return self.top / "plugins"

    @property
    def previous(self) -> Path:
        """Holds a numbered folder for each time that results were replaced."""
        return self.root / "previous"

    @property
    def scratch(self) -> Path:
        """What git and DVC ignore. Queued experiments share it with the real workspace."""
        return (self.original or self.root) / ".scratch"

    @property
    def pools(self) -> Path:
        """Every shard computed so far."""
        return self.scratch / "shards"

    @property
    def checkpoints(self) -> Path:
        """The finished batches of steering stages that were stopped."""
        return self.scratch / "checkpoints"

    @property
    def statements(self) -> Path:
        return self.prepared("statements")

    @property
    def own_rows(self) -> Path:
        return self.prepared("own_rows")

    @property
    def samples(self) -> Path:
        return self.top / "activations/samples"

    @property
    def verified(self) -> Path:
        return self.reports / "tables/verified.txt"

    @property
    def reports(self) -> Path:
        return self.top / "reports"

    @property
    def kept(self) -> Path:
        """Holds the user's files that stood where a stage had to write."""
        return self.reports / "kept"

    @property
    def corpus(self) -> Path:
        return self.reports / "corpus.json"

    @property
    def scorecard(self) -> Path:
        return self.reports / "scorecard.json"

    @property
    def verdicts(self) -> Path:
        return self.reports / "verdicts.json"

    @property
    def headline(self) -> Path:
        return self.reports / "metrics/headline.json"

    @property
    def steering_plot(self) -> Path:
        return self.reports / "plots/steering.csv"

    @property
    def paper(self) -> Path:
        return self.reports / "paper"

    def page(self, *, complete: bool) -> Path:
        """The whole report, or the probe report, which leaves out what needs the model."""
        return self.reports / ("index.html" if complete else "probe_report.html")

    def prepared(self, name: str) -> Path:
        """A table that is made from the data, before any experiment chooses from it."""
        return self.top / f"activations/{name}.parquet"

    def sample(self, name: str) -> Path:
        return self.samples / f"{name}.parquet"

    def needs(self, experiment: str) -> Path:
        """Digests of the experiment's samples, and of what it asks the models."""
        return self.samples / f"{experiment}.json"

    def activations(self, model: str, name: str) -> Path:
        return self.top / f"activations/{model}/{name}"

    def elicited(self, model: str, stage: str = "elicit") -> Path:
        return self.activations(model, f"{stage}/elicited.parquet")

    def identity(self, model: str) -> Path:
        return self.results("identify", model) / "identity.json"

    def results(self, stage: str, model: str) -> Path:
        return self.reports / f"tables/{stage}/{model}"

    def metrics(self, stage: str, model: str) -> Path:
        return self.reports / f"metrics/{model}/{stage}.json"

    def plot(self, stage: str, model: str) -> Path:
        return self.reports / f"plots/{model}/{stage}.csv"

    def export(self, model: str, name: str) -> Path:
        return self.reports / f"exports/{model}/{name}"

    def record(self, stage: str, model: str = "") -> Path:
        return self.reports / f"records/{model}/{stage}.json"
