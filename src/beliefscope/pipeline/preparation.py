"""The stages that make tables from the data: `augment`, and any that an experiment has of its own."""

from collections.abc import Sequence
from dataclasses import replace

from beliefscope.corpus.files.tables import locate
from beliefscope.corpus.statements.build import Corpus, build_corpus
from beliefscope.experiments.interface import Experiment
from beliefscope.experiments.needs import Prepared
from beliefscope.params.corpus import OwnFile
from beliefscope.params.file import Params, visible_params
from beliefscope.pipeline.call import StageCall
from beliefscope.workspace.files import FORMAT_VERSION, write_json, write_table
from beliefscope.workspace.layout import Workspace


def augment(call: StageCall) -> None:
    workspace, corpus = call.workspace, corpus_of(call.workspace, call.params)
    write_table(workspace.statements, corpus.statements)
    write_table(workspace.own_rows, corpus.own_rows)
    write_json(
        workspace.corpus,
        {"format_version": FORMAT_VERSION, "checksums": corpus.checksums, "notes": corpus.notes},
    )


def prepare(call: StageCall) -> None:
    workspace, name = call.workspace, call.stage
    found = prepared(workspace, call.params, name)
    write_table(workspace.prepared(name), found.rows)
    write_json(
        workspace.reports / f"{name}.json",
        {"format_version": FORMAT_VERSION, **found.about, "notes": found.notes},
    )


def preparations(params: Params) -> dict[str, Experiment]:
    """The experiments that have a stage of this kind, by its name."""
    return {own.preparation.name: own for own in params.experiments.values() if own.preparation}


def prepared(workspace: Workspace, params: Params, stage: str) -> Prepared:
    experiment = preparations(params)[stage]
    found = experiment.prepare(workspace.root, visible_params(params, experiment))
    return replace(found, notes=[*found.notes, *_unwatched_files(workspace, found.sources, stage)])


def corpus_of(workspace: Workspace, params: Params) -> Corpus:
    adding = [own for own in params.experiments.values() if own.addition_reads]
    additions = [added for own in adding for added in own.additions(visible_params(params, own))]
    datasets = [*params.datasets, *(name for added in additions for name in added.datasets)]
    percentages = sorted({percent for added in additions for percent in added.percentages})
    corpus = build_corpus(
        datasets, params.augment, params.splits, percentages=percentages, root=workspace.root
    )
    return replace(corpus, notes=corpus.notes + _unwatched_files(workspace, params.datasets, "augment"))


def _unwatched_files(workspace: Workspace, entries: Sequence[str | OwnFile], stage: str) -> list[str]:
    watched = (workspace.root / "data").resolve()
    return [
        f"{name} is outside data/, or behind a link out of it, so DVC will not notice when it changes. Move it there, "
        f"or run `dvc repro --force --single-item {stage}` after each edit."
        for name in (entry if isinstance(entry, str) else entry.path for entry in entries)
        if (path := locate(name, workspace.root)).is_file()
        and not path.parent.resolve().is_relative_to(watched)
    ]
