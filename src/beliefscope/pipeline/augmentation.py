"""The `augment` stage: the corpus that params.yaml asks for."""

import sys
from collections.abc import Sequence
from dataclasses import replace

from beliefscope.corpus.files.tables import locate
from beliefscope.corpus.statements.build import Corpus, build_corpus
from beliefscope.params.corpus import OwnFile
from beliefscope.params.file import Params
from beliefscope.workspace.files import FORMAT_VERSION, write_json, write_table
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.provenance import digest
from beliefscope.workspace.staleness import CORPUS_PARAMS, params_digests


def augment(workspace: Workspace, params: Params) -> None:
    write_corpus(workspace, params, corpus_of(workspace, params))


def corpus_of(workspace: Workspace, params: Params) -> Corpus:
    """Builds the corpus, and prints its warnings."""
    functions = [e.optional("sample", "additions") for e in params.experiments.values() if not e.plugin]
    additions = [function(params) for function in functions if function]
    datasets = [*params.datasets, *(name for added in additions for name in added.datasets)]
    percentages = sorted({percent for added in additions for percent in added.percentages})
    corpus = build_corpus(
        datasets, params.augment, params.splits, percentages=percentages, root=workspace.root
    )
    corpus = replace(corpus, notes=corpus.notes + unwatched_files(workspace, params.datasets, "augment"))
    for note in corpus.notes:
        print(f"warning: {note}", file=sys.stderr)
    return corpus


def write_corpus(workspace: Workspace, params: Params, corpus: Corpus) -> None:
    write_table(workspace.statements, corpus.statements)
    write_table(workspace.own_rows, corpus.own_rows)
    about = {"format_version": FORMAT_VERSION, "checksums": corpus.checksums, "notes": corpus.notes}
    inputs = {
        "params": params_digests(params, CORPUS_PARAMS),
        "files": data_digests(workspace, params.datasets),
    }
    write_json(workspace.corpus, about | {"inputs": inputs})


def data_digests(workspace: Workspace, entries: Sequence[str | OwnFile]) -> dict[str, str]:
    """Of the user's files, and of the tables behind the built-in facts."""
    names = {"data/facts" if name.split("/")[0] == "facts" else name for name in _paths(entries)}
    return {name: digest(path) for name in sorted(names) if (path := workspace.root / name).exists()}


def _paths(entries: Sequence[str | OwnFile]) -> list[str]:
    return [entry if isinstance(entry, str) else entry.path for entry in entries]


def unwatched_files(workspace: Workspace, entries: Sequence[str | OwnFile], stage: str) -> list[str]:
    watched = (workspace.root / "data").resolve()
    return [
        f"{name} is outside data/, or behind a link out of it, so DVC will not notice when it changes. Move it there, "
        f"or run `dvc repro --force --single-item {stage}` after each edit."
        for name in _paths(entries)
        if (path := locate(name, workspace.root)).is_file()
        and not path.parent.resolve().is_relative_to(watched)
    ]
