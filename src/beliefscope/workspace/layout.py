"""Where things are in a workspace. dvc.yaml names the same paths."""

from dataclasses import dataclass
from pathlib import Path

STORE_STAGES = ("extract", "elicit")  # the stages that write activation stores of statements
ASK = "ask"  # the one that does so for questions
FINISHED = "stores.txt"  # written last in the folder of each of them


@dataclass(frozen=True)
class Workspace:
    """A model's name is joined to a path as text, so that an absolute folder stays inside the workspace."""

    root: Path = Path()
    original: Path | None = None  # the real workspace, when DVC runs a queued experiment in a copy of it

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def pipeline(self) -> Path:
        return self.root / "dvc.yaml"

    @property
    def plugins(self) -> Path:
        return self.root / "plugins"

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
        return self.root / "activations/statements.parquet"

    @property
    def own_rows(self) -> Path:
        return self.root / "activations/own_rows.parquet"

    @property
    def questions(self) -> Path:
        return self.root / "activations/questions.parquet"

    @property
    def questions_record(self) -> Path:
        return self.reports / "questions.json"

    @property
    def samples(self) -> Path:
        return self.root / "activations/samples"

    @property
    def samples_record(self) -> Path:
        return self.samples / "made_from.json"

    @property
    def verified(self) -> Path:
        return self.reports / "tables/verified.txt"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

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

    def sample(self, name: str) -> Path:
        return self.samples / f"{name}.parquet"

    def activations(self, model: str, name: str) -> Path:
        return self.root / f"activations/{model}/{name}"

    def elicited(self, model: str) -> Path:
        return self.activations(model, "elicit/elicited.parquet")

    def answers(self, model: str) -> Path:
        return self.activations(model, f"{ASK}/answers.parquet")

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
