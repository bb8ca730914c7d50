"""One call audits models on a user's statements."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from beliefscope.api.data import Copies, OwnData, has_own_data, read_data
from beliefscope.api.models import Models, model_changes
from beliefscope.api.results import Results
from beliefscope.api.settings import Settings
from beliefscope.api.walk import Walk
from beliefscope.errors import InputError
from beliefscope.params.corpus import QuestionFile
from beliefscope.pipeline.drafting import Draft, drafted
from beliefscope.pipeline.dvc_file import is_current, is_unedited, outdated_message
from beliefscope.pipeline.publishing import publish
from beliefscope.workspace.creation import is_workspace


def audit(
    model: Any,
    data: Any = None,
    *,
    questions: Any = None,
    only: Sequence[str] | None = None,
    params: Mapping[str, Any] | None = None,
    folder: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[Any, int | str] | None = None,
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
    files = [Path(plugin).expanduser() for plugin in _as_list(plugins or [])]

    with _folder(root) as place, drafted(place, files) as draft:
        workspace, settings = draft.workspace.published, Settings(draft.experiments)
        with Copies(workspace) as copies:
            settings.apply_arguments(
                copies.entries(datasets),
                has_own_data(data, root),
                changes,
                None if only is None else _as_list(only),
            )
            if question_sets:
                sets = {key: copies.entries(own) for key, own in question_sets.items()}
                settings.update({"answers": sets})
                changes["answers"] = {**changes.get("answers", {}), **sets}
            models = Models.of(workspace, _as_list(model))
            settings.update(model_changes(workspace, models, changes.get("model_options", {})))
            replaced = ["params.yaml", *draft.new_plugins, *_pipeline_to_replace(draft)]
            walk = Walk(draft, settings)
            walk.run(models, changes)
        publish(workspace, walk.params, draft.stages, replaced)
        return Results.load(place)


def _read_questions(
    questions: Any,
    changes: Mapping[str, Any],
    root: Path | None,
    columns: Mapping[str, str] | None,
    labels: Mapping[Any, int | str] | None,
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


@contextmanager
def _folder(root: Path | None) -> Iterator[Path]:
    """A temporary one outlives the call only if the call succeeds."""
    if root is None:
        temporary = Path(tempfile.mkdtemp(prefix="beliefscope-"))
        try:
            yield temporary
        except BaseException:
            shutil.rmtree(temporary)
            raise
        return
    # The run writes to a workspace's output folders, so another project's must not be taken for them.
    for name in (
        ()
        if is_workspace(root)
        else ("dvc.yaml", "params.yaml", "stages", "activations", "reports", "previous")
    ):
        if (root / name).exists():
            raise InputError(
                f"{root} has its own {name}, and is not a beliefscope workspace. Use another folder."
            )
    yield root


def _pipeline_to_replace(draft: Draft) -> list[str]:
    """An audit does not read dvc.yaml. It keeps the file up to date for `dvc repro`, unless the user may have edited it."""
    workspace = draft.workspace.published
    if is_current(workspace.pipeline, draft.stages):
        return []
    if is_unedited(workspace.pipeline):
        return ["dvc.yaml"]
    print(
        f"warning: {outdated_message(workspace.root)} Until then `dvc repro` will not run.", file=sys.stderr
    )
    return []
