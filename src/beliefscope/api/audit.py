"""One call audits models on a user's statements."""

import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from beliefscope.activations.session import Session
from beliefscope.api.data import OwnData, has_own_data, place_in_workspace, read_data
from beliefscope.api.models import Models, model_changes, open_sessions
from beliefscope.api.results import Results
from beliefscope.api.settings import Settings
from beliefscope.errors import InputError
from beliefscope.experiments.registry import BUILT_IN, experiments_in, importable
from beliefscope.experiments.statements import Statements
from beliefscope.params.corpus import QuestionFile
from beliefscope.params.file import Params
from beliefscope.pipeline.asking import ask
from beliefscope.pipeline.augmentation import corpus_of, write_corpus
from beliefscope.pipeline.elicitation import elicit
from beliefscope.pipeline.experiment import run_stage
from beliefscope.pipeline.extraction import extract
from beliefscope.pipeline.plugins import plugins_added
from beliefscope.pipeline.questions import questions_of, write_questions
from beliefscope.pipeline.reporting import write_complete_report, write_probe_report
from beliefscope.pipeline.sampling import samples_of, unsupported_experiments, write_samples
from beliefscope.report.sections import paper_folder
from beliefscope.stats.tables import Tables
from beliefscope.workspace.creation import create_workspace, is_workspace
from beliefscope.workspace.files import full_disk_explained
from beliefscope.workspace.layout import ASK, STORE_STAGES, Workspace


def audit(
    model: Any,
    data: Any = None,
    *,
    questions: Any = None,
    only: Sequence[str] | None = None,
    params: Mapping[str, Any] | None = None,
    folder: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[Any, int] | None = None,
    plugins: Sequence[str | PathLike[str]] | None = None,
) -> Results:
    """Runs the experiments in this process, with the same numbers as `dvc repro`.

    model: a hub id, a folder, a `LanguageModel`, or a list of them.
    data: a DataFrame, a file, a dataset's name, or a list of them; by default the built-in facts.
    questions: for Answers, in the same forms; by default questions on the built-in facts.
    only: names of experiments, such as ["accuracy", "uniformity"]. What they need runs too.
    params: nested changes to the defaults, as in params.yaml.
    folder: becomes a workspace, whose activations later calls and `dvc repro` reuse; by default a temporary one.
    columns, labels: for your own data, such as {"statement": "Claim"} and {"supported": 1, "refuted": 0}. If
        only the questions are your own, they describe those.
    plugins: Python files with experiments or probes of your own.
    """
    if params is not None and not isinstance(params, Mapping):
        raise InputError('params must be nested dicts, such as {"steer": {"alpha": 10}}.')
    changes = dict(params or {})
    if "models" in changes or (data is not None and "datasets" in changes):
        raise InputError("Name the models and the data in the first two arguments, and not in params too.")
    root = Path(folder).expanduser().absolute() if folder is not None else None
    data = changes.pop("datasets", data)
    question_sets = _read_questions(
        questions, changes, root, *((None, None) if has_own_data(data, root) else (columns, labels))
    )
    if any(
        isinstance(entry, OwnData) for sets in question_sets.values() for entry in sets
    ) and not has_own_data(data, root):
        columns = labels = None
    datasets = read_data(data, columns, labels, root)
    workspace = _open_workspace(root or Path(tempfile.mkdtemp(prefix="beliefscope-")))
    files = [Path(plugin).expanduser() for plugin in _as_list(plugins or [])]

    # Nothing of an earlier run is replaced until the arguments are known to be good.
    with full_disk_explained(), plugins_added(workspace, files), importable(workspace.plugins):
        settings = Settings(workspace, experiments_in(workspace.root))
        settings.apply_arguments(
            place_in_workspace(workspace, datasets),
            has_own_data(data, root),
            changes,
            None if only is None else _as_list(only),
        )
        settings.update(
            {"answers": {key: place_in_workspace(workspace, own) for key, own in question_sets.items()}}
        )
        models = Models.of(workspace, _as_list(model))
        settings.update(model_changes(workspace, models, changes.get("model_options", {})))
        checked = settings.validated()
        corpus = corpus_of(workspace, checked)
        samples = samples_of(Statements.of(corpus.statements, corpus.own_rows), checked)
        asked = questions_of(workspace, checked)
        _announce(checked, samples)
        sessions = open_sessions(workspace, checked, models)
        # Exports record the params that they were made from, so the run must have exactly those of params.yaml.
        settings.pin({session.name: session.identity for session in sessions})
        checked = settings.validated()
        for session in sessions:
            session.params = checked

    with full_disk_explained(), importable(workspace.plugins):
        _clear_outputs(workspace, checked)
        settings.write()
        write_corpus(workspace, checked, corpus)
        write_samples(workspace, samples)
        if "answers" in checked.experiments:
            write_questions(workspace, checked, asked)
        for session in sessions:
            _audit_model(session)
        _say("Writing the report")
        write_probe_report(workspace, checked)
        write_complete_report(workspace, checked)
    for session in sessions:
        session.checkpoints.discard()
    return Results.load(workspace.root)


def _read_questions(
    questions: Any,
    changes: Mapping[str, Any],
    root: Path | None,
    columns: Mapping[str, str] | None,
    labels: Mapping[Any, int] | None,
) -> dict[str, list[str | OwnData]]:
    """By key of `answers`, the sets that the call names. Those in `changes` are then replaced by their copies."""
    section = changes.get("answers")
    given = {
        key: section[key]
        for key in ("questions", "transfer_to")
        if isinstance(section, Mapping) and key in section
    }
    if questions is not None:
        if "questions" in given:
            raise InputError("Name the questions in the argument `questions`, and not in params too.")
        given["questions"] = questions
    return {
        key: read_data(
            sets, *((columns, labels) if has_own_data(sets, root) else (None, None)), root, QuestionFile, key
        )
        for key, sets in given.items()
    }


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set | np.ndarray) else [value]


def _open_workspace(root: Path) -> Workspace:
    """The run replaces what is in a workspace's output folders, so another project's must not be taken for them."""
    if not is_workspace(root):
        for name in ("dvc.yaml", "params.yaml", "stages", "activations", "reports"):
            if (root / name).exists():
                raise InputError(
                    f"{root} has its own {name}, and is not a beliefscope workspace. Use another folder."
                )
    create_workspace(root)
    return Workspace(root)


def _announce(params: Params, samples: Tables) -> None:
    """Says what will run and what cannot, before any model is loaded."""
    unsupported = unsupported_experiments(samples, params)
    running = [name for name in params.experiments if params.switch(name).enabled and name not in unsupported]
    count = (samples["probe"]["form"] == "affirmative").sum()
    _say(f"{count:,} statements. Running {', '.join(running) or 'no experiment'}.")
    for name, reason in unsupported.items():
        _say(f"warning: The data cannot support {name}. {reason}")
    if absent := [name for name in BUILT_IN if name not in params.experiments]:
        _say(
            f"warning: This workspace's dvc.yaml has no stage for {', '.join(absent)}. "
            "To get the current one, delete it and run again."
        )


def _clear_outputs(workspace: Workspace, params: Params) -> None:
    """As DVC does before a stage, so that a run that is cut short leaves results missing and never mixed."""
    files = [
        workspace.scorecard,
        workspace.verdicts,
        workspace.headline,
        workspace.steering_plot,
        *(workspace.page(complete=whole) for whole in (True, False)),
    ]
    folders = [workspace.samples, *(paper_folder(workspace.paper, uses_model=uses) for uses in (True, False))]
    stages = [stage for experiment in params.experiments.values() for stage in experiment.stages]
    for model in params.models:
        folders += [workspace.activations(model, stage) for stage in (*STORE_STAGES, ASK)]
        folders += [workspace.results(stage.name, model) for stage in stages]
        folders += [workspace.export(model, stage.export) for stage in stages if stage.export]
        files += [path(stage.name, model) for stage in stages for path in (workspace.metrics, workspace.plot)]
    for file in files:
        file.unlink(missing_ok=True)
    for folder in filter(Path.exists, folders):
        shutil.rmtree(folder)


def _audit_model(session: Session) -> None:
    workspace, params, model = session.workspace, session.params, session.name
    session.identity.save(workspace.identity(model))
    with session:
        _say(f"{model}: computing activations")
        extract(session)
        elicit(session)
        if "answers" in params.experiments:
            ask(session)
        for name, experiment in params.experiments.items():
            if params.switch(name).runs_on(model):
                _say(f"{model}: {name}")
            for stage in experiment.stages:
                run_stage(stage.name, workspace, params, model, session)


def _say(line: str) -> None:
    print(line, file=sys.stderr)
