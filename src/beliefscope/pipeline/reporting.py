"""Gather the result files that params.yaml names. A dropped model's files may still lie around."""

from collections.abc import Sequence
from importlib.metadata import version

from beliefscope.params.file import Params
from beliefscope.pipeline import layout
from beliefscope.pipeline.tables import read_json, read_table, read_tables
from beliefscope.report.results import Audit, Results

PROBE_STAGES = ("probe", "accuracy", "logic", "probability", "uniformity", "certainty", "export")
STEERING_STAGES = ("steer_search", "steer")
PACKAGES = ("beliefscope", "torch", "transformers", "scikit-learn", "numpy", "dvc")


def gather(params: Params, stages: Sequence[str]) -> Results:
    audits = [
        Audit(
            model,
            read_json(layout.identity(model)),
            {s: read_tables(layout.results(s, model)) for s in stages},
        )
        for model in params.models
    ]
    settings = params.model_dump(
        mode="json", exclude={"runtime"} if "steer" in stages else {"runtime", "use", "steer"}
    )
    versions = {name: version(name) for name in PACKAGES}
    return Results(audits, read_table(layout.sample("probe")), read_json(layout.CORPUS), settings, versions)
