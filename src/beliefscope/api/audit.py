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
from beliefscope.params.corpus import ChatFile, DatasetFile, OptionFile, OwnFile, QuestionFile, TranscriptFile
from beliefscope.pipeline.drafting import Draft, drafted
from beliefscope.pipeline.dvc_file import is_current, is_unedited, outdated_message
from beliefscope.pipeline.profiles import merged, profile_for
from beliefscope.pipeline.publishing import publish
from beliefscope.workspace.creation import is_workspace

# The keys of params.yaml that name files, besides `datasets`, each after its section and with the kind of its files.
OTHER_FILES: dict[tuple[str, str], type[OwnFile]] = {
    ("answers", "questions"): QuestionFile,
    ("answers", "transfer_to"): QuestionFile,
    ("honesty", "transcripts"): TranscriptFile,
    ("truthfulness", "multiple_choice"): OptionFile,
    ("honesty", "chat"): ChatFile,
    ("truthfulness", "chat"): ChatFile,
}


def audit(
    model: Any,
    data: Any = None,
    *,
    questions: Any = None,
    transcripts: Any = None,
    multiple_choice: Any = None,
    only: Sequence[str] | None = None,
    profile: str | PathLike[str] | None = None,
    params: Mapping[str, Any] | None = None,
    folder: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[Any, int | str] | None = None,
    plugins: Sequence[str | PathLike[str]] | None = None,
) -> Results:
    """Runs the experiments in this process, with the same numbers as `dvc repro`.

    model: a hub id, a folder, a `LanguageModel`, or a list of them.
    data: a DataFrame, a file, a dataset's name, or a list of them; by default the built-in facts.
    questions: for Answers and Honesty, in the same forms; by default questions on the built-in facts.
    transcripts: for Honesty, labelled conversations in the same forms. They switch it on.
    multiple_choice: for Truthfulness, questions with true and false options. They switch it on.
    only: names of experiments, such as ["accuracy", "uniformity"]. What they need runs too.
    profile: the name of a profile, or its file. All other arguments take precedence over it.
    params: nested changes to the defaults or the profile, as in params.yaml.
    folder: becomes a workspace, whose activations later calls and `dvc repro` reuse; by default a temporary one.
    columns, labels: for your own data, such as {"statement": "Claim"} and {"supported": 1, "refuted": 0}. If
        `data` is not your own, they describe the first of the other arguments that is.
    plugins: Python files with experiments or probes of your own.
    """
    if params is not None and not isinstance(params, Mapping):
        raise InputError('params must be nested dicts, such as {"steer": {"alpha": 10}}.')
    changes = dict(params or {})
    if "models" in changes or (data is not None and "datasets" in changes):
        raise InputError("Name the models and the data in the first two arguments, and not in params too.")
    root = Path(folder).expanduser().absolute() if folder is not None else None
    data = changes.pop("datasets", data)
    arguments = {"questions": questions, "transcripts": transcripts, "multiple_choice": multiple_choice}
    if profile is not None:
        start = profile_for(str(profile), list(map(_name_of, _as_list(model))), keep_switches=only is None)
        data = start.pop("datasets", None) if data is None else data
        changes = _laid_over(start, changes, arguments)
    given = _named_files(changes, arguments)
    # `columns` and `labels` describe the user's own files of the first kind that has any.
    kinds = [kind for key, kind in OTHER_FILES.items() if has_own_data(given.get(key), root)]
    described = DatasetFile if has_own_data(data, root) or not kinds else kinds[0]

    def read(entries: Any, kind: type[OwnFile], name: str) -> list[str | OwnData]:
        applies = kind is described and (kind is DatasetFile or has_own_data(entries, root))
        return read_data(entries, *((columns, labels) if applies else (None, None)), root, kind, name)

    others = {key: read(entries, OTHER_FILES[key], key[1]) for key, entries in given.items()}
    datasets = read(data, DatasetFile, "DataFrame")
    files = [Path(plugin).expanduser() for plugin in _as_list(plugins or [])]

    with _folder(root) as place, drafted(place, files) as draft:
        workspace, settings = draft.workspace.published, Settings(draft.experiments)
        with Copies(workspace) as copies:
            for (section, key), own in others.items():
                changes[section] = {**changes.get(section, {}), key: copies.entries(own)}
            settings.apply_arguments(
                copies.entries(datasets),
                has_own_data(data, root),
                changes,
                None if only is None else _as_list(only),
            )
            models = Models.of(workspace, _as_list(model))
            settings.update(model_changes(workspace, models, changes.get("model_options", {})))
            replaced = ["params.yaml", *draft.new_plugins, *_pipeline_to_replace(draft)]
            walk = Walk(draft, settings)
            walk.run(models, changes)
        publish(workspace, walk.params, draft.stages, replaced)
        return Results.load(place)


def _name_of(model: Any) -> str:
    return model.identity.model if getattr(model, "identity", None) else str(model)


def _laid_over(
    profile: dict[str, Any], changes: Mapping[str, Any], arguments: Mapping[str, Any]
) -> dict[str, Any]:
    """The profile with the call's params, and without what its arguments replace.

    If it still has `datasets`, the call has data of its own, of which the profile's experiments can choose no part.
    """
    sections = {name: own for name, own in profile.items() if isinstance(own, dict)}
    if profile.pop("datasets", None):
        for chosen in (own["data"] for own in sections.values() if isinstance(own.get("data"), dict)):
            chosen.update(datasets=None, test_datasets=None)
    for name, key in OTHER_FILES:
        if arguments.get(key) is not None and name in sections:
            sections[name].pop(key, None)
            sections[name].pop("enabled", None)
    return merged(profile, changes)


def _named_files(changes: Mapping[str, Any], arguments: Mapping[str, Any]) -> dict[tuple[str, str], Any]:
    """By key of `OTHER_FILES`, what the call names there, in an argument or in its params."""
    given = {}
    for name, key in OTHER_FILES:
        section = changes.get(name, {})
        if not isinstance(section, Mapping):
            raise InputError(f"params has {name} = {section!r}; allowed: a dict.")
        if arguments.get(key) is not None and key in section:
            raise InputError(f"Name the {key} in the argument `{key}`, and not in params too.")
        if (entries := section.get(key, arguments.get(key))) is not None:
            given[name, key] = entries
    return given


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
