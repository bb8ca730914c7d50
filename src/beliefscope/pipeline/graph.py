"""The table of stages. dvc.yaml is written from it, and `audit` walks it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from beliefscope.experiments.interface import Experiment, Part, Stage
from beliefscope.workspace.layout import CODE

MODEL = "${item}"  # in a path, as in dvc.yaml
IDENTITY = f"reports/tables/identify/{MODEL}/identity.json"
MODEL_PARAMS = ("model_options", "extract")  # with the requests, these determine a row of a store


@dataclass(frozen=True, kw_only=True)
class PipelineStage:
    name: str
    about: str
    function: str  # "module:function" in this package. It takes a `StageCall`
    script: str = ""  # under stages/, with its arguments; by default, the one of the stage's name
    per_model: bool = False
    code: Sequence[Path] = ()  # the experiments' files that it loads, which no import statement shows

    params: Sequence[str] = ()
    deps: Sequence[str] = ()
    # DVC watches the next two as wholes. A record is more exact, so that `audit` can keep more.
    data: Sequence[str] = ()  # folders. A record has only the files that the params name
    stores: Sequence[str] = ()  # under activations/<model>. A record has what determines the stage's own rows

    outs: Sequence[str] = ()
    metrics: Sequence[str] = ()
    plots: Mapping[str, str] = field(default_factory=dict)  # each with how DVC draws it
    options: Mapping[str, str] = field(default_factory=dict)  # DVC's, for some of `outs`
    notes: str = ""  # the one of `outs` whose key `notes` lists warnings for the user
    # A stage without a record is quick, has no fingerprint, and is run by every audit.
    has_record: bool = True
    always_changed: bool = False

    @property
    def all_deps(self) -> list[str]:
        return [*[CODE + self.name] * self.has_record, *self.deps]

    @property
    def outputs(self) -> list[str]:
        return [*self.outs, *self.metrics, *self.plots]

    @property
    def record(self) -> str:
        return f"reports/records/{f'{MODEL}/' * self.per_model}{self.name}.json"


def for_models(paths: Iterable[str], models: Sequence[str]) -> list[str]:
    named = (Path(path.replace(MODEL, model)).as_posix() for path in paths for model in models)
    return list(dict.fromkeys(named))


def stages_of(experiments: Mapping[str, Experiment]) -> list[PipelineStage]:
    """In an order in which they can run."""
    every = list(experiments.values())
    return [
        *_data_stages(every),
        *_model_stages(every),
        *(_experiment_stage(own, stage, experiments) for own in every for stage in own.stages),
        *_report_stages(every),
    ]


def _data_stages(experiments: Sequence[Experiment]) -> Iterator[PipelineStage]:
    yield PipelineStage(
        name="fingerprint",
        about="the source files that each stage imports, with their hashes",
        function="fingerprint:fingerprint",
        deps=["src/beliefscope", "stages", "plugins"],
        outs=[CODE.rstrip("/")],
        has_record=False,
    )
    adding = [own for own in experiments if own.addition_reads]
    yield PipelineStage(
        name="augment",
        about="statements with their negations, compounds, prefixes and blocks",
        function="preparation:augment",
        code=_files(adding, "sample"),
        params=_keys(["datasets", "augment", "splits"], *(own.addition_reads for own in adding)),
        data=["data"],
        outs=["activations/statements.parquet", "activations/own_rows.parquet", "reports/corpus.json"],
        notes="reports/corpus.json",
    )
    tables = ["statements", "own_rows"]
    for experiment in experiments:
        if own := experiment.preparation:
            tables.append(own.name)
            yield PipelineStage(
                name=own.name,
                about=own.about,
                function="preparation:prepare",
                script=f"experiment.py {own.name}",
                code=experiment.files("prepare"),
                params=own.reads,
                data=["data"],
                outs=[f"activations/{own.name}.parquet", f"reports/{own.name}.json"],
                notes=f"reports/{own.name}.json",
            )
    yield PipelineStage(
        name="sample",
        about="each experiment's statements, and what the models must be asked",
        function="sampling:sample",
        code=_files(experiments, "sample"),
        params=_keys(["prompts", "extract"], *map(_sample_keys, experiments)),
        deps=[f"{CODE}plugins", *(f"activations/{name}.parquet" for name in tables)],
        outs=["activations/samples"],
    )


def _model_stages(experiments: Sequence[Experiment]) -> Iterator[PipelineStage]:
    yield PipelineStage(
        name="identify",
        about="pins a model's revision and dtype. It depends on no code, so that an upgrade never moves the pin",
        function="identification:identify",
        per_model=True,
        params=["model_options"],
        outs=[IDENTITY],
        options={
            IDENTITY: "persist: true"
        },  # or DVC's run cache would bring back the pin of replaced weights
        has_record=False,
    )
    yield PipelineStage(
        name="verify",
        about="stops the run if a model's folder has changed. Extraction waits for it, and so for every `identify`",
        function="verification:verify",
        deps=[f"reports/tables/identify/{MODEL}"],
        outs=["reports/tables/verified.txt"],
        has_record=False,
        always_changed=True,
    )
    for name, about in (
        ("extract", "residuals and heads"),
        ("elicit", "token probabilities, self-reports and likelihoods"),
        ("ask", "text that the model writes, and the tasks that rest on it"),
    ):
        tabulating = [own for own in experiments if name == "ask" and own.tabulates]
        yield PipelineStage(
            name=name,
            about=about,
            function="stores:fill",
            per_model=True,
            code=_files(tabulating, "tabulate"),
            params=[
                *MODEL_PARAMS,
                *["prompts.answers"] * (name != "extract"),
                *(f"{own.name}.enabled" for own in tabulating if own.params),
            ],
            deps=[
                "reports/tables/verified.txt",
                IDENTITY,
                f"activations/samples/{name}.parquet",
                *(_needs(own.name) for own in tabulating),
            ],
            outs=[f"activations/{MODEL}/{name}"],
        )


def _experiment_stage(
    experiment: Experiment, stage: Stage, experiments: Mapping[str, Experiment]
) -> PipelineStage:
    is_last = stage == experiment.stages[-1]
    others = [experiments[name] for name in (*experiment.needs, *(experiment.consults if is_last else ()))]
    earlier = [
        *(own for other in others for own in other.stages),
        *experiment.stages[: experiment.stages.index(stage)],
    ]
    sections = [key for key in experiment.sections if is_last or key not in experiment.more_params]
    parts: dict[Part, bool] = {"run": True, "verdict": is_last, "planning": experiment.uses_model}
    return PipelineStage(
        name=stage.name,
        about=stage.about or experiment.question or experiment.title,
        function="experiment:run_stage",
        script=f"experiment.py {stage.name}",
        per_model=True,
        code=_files([experiment], *(part for part in parts if parts[part])),
        params=_keys(MODEL_PARAMS, experiment.reads, sections),
        deps=[
            *[f"{CODE}plugins"] * (experiment.is_plugin or experiment.uses_plugin_files),
            IDENTITY,
            *(_needs(own.name) for own in (experiment, *others)),
            *map(_tables, earlier),
            *(f"reports/exports/{MODEL}/{name}" for name in experiment.exports),
        ],
        data=experiment.folders,
        stores=experiment.stores,
        outs=[_tables(stage), *[f"reports/exports/{MODEL}/{stage.export}"] * bool(stage.export)],
        metrics=[f"reports/metrics/{MODEL}/{stage.name}.json"],
        plots={f"reports/plots/{MODEL}/{stage.name}.csv": stage.plot} if stage.plot else {},
    )


def _report_stages(experiments: Sequence[Experiment]) -> Iterator[PipelineStage]:
    without_model, with_model = (
        [own for own in experiments if own.uses_model == uses] for uses in (False, True)
    )
    shared = ["models", "model_options", "datasets", "augment", "splits", "prompts", "extract", "probe"]
    yield PipelineStage(
        name="probe_report",
        about="everything that needs no model",
        function="reporting:probe_report",
        code=_files(without_model, "exhibits"),
        params=_keys(shared, *(own.sections for own in without_model)),
        deps=[
            f"{CODE}plugins",
            "reports/corpus.json",
            *map(_needs, ("probe", "logic")),
            f"reports/tables/identify/{MODEL}",
            *(_tables(stage) for own in without_model for stage in own.stages),
        ],
        outs=["reports/probe_report.html", "reports/paper/probes"],
        # With DVC's run cache, the stage could be skipped, and another run's scorecard would then stay.
        options={"reports/probe_report.html": "persist: true"},
    )
    yield PipelineStage(
        name="report",
        about="the last to run. It stands first because `dvc exp show` lists metrics in the order of this file",
        function="reporting:report",
        code=_files(experiments, "exhibits"),
        params=_keys(["models"], *(own.sections for own in with_model)),
        deps=[
            "reports/probe_report.html",
            "reports/paper/probes",
            "reports/records/probe_report.json",  # changes with any table of the experiments that need no model
            *(_tables(stage) for own in with_model for stage in own.stages),
        ],
        outs=["reports/index.html", "reports/paper/steering", "reports/verdicts.json"],
        options={"reports/verdicts.json": "cache: false"},
        metrics=["reports/metrics/headline.json", "reports/scorecard.json"],
        plots={
            "reports/plots/steering.csv": "{template: effect_by_alpha, x: alpha, y: effect, "
            "title: Steering on the test blocks}"
        },
    )


def _sample_keys(experiment: Experiment) -> list[str]:
    keys = (
        [*experiment.reads, *experiment.sections]
        if experiment.sample_reads is None
        else experiment.sample_reads
    )
    return [*[f"{experiment.name}.enabled"] * bool(experiment.params), *keys]


def _keys(*groups: Iterable[str]) -> list[str]:
    """Each once, and none that lies within another."""
    keys = dict.fromkeys(key for group in groups for key in group)
    return [key for key in keys if not any(key.startswith(f"{other}.") for other in keys)]


def _files(experiments: Iterable[Experiment], *parts: Part) -> list[Path]:
    return [file for own in experiments for part in parts for file in own.files(part)]


def _needs(experiment: str) -> str:
    return f"activations/samples/{experiment}.json"


def _tables(stage: Stage) -> str:
    return f"reports/tables/{stage.name}/{MODEL}"
