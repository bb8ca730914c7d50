"""What a run would compute, from the model's configuration and tokenizer alone."""

from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from beliefscope.activations.computing import rounds, works_of
from beliefscope.activations.pulled import adopt_stores
from beliefscope.activations.requests import requests_of
from beliefscope.activations.session import Session
from beliefscope.activations.task_work import REPLY, REPLY_TOKENS
from beliefscope.activations.work import Work, can_share_passes
from beliefscope.experiments.statements import Statements
from beliefscope.lm.engine.pooling import span_of
from beliefscope.lm.engine.trie import Trie
from beliefscope.lm.runners.answering import TOKENS
from beliefscope.params.file import Params
from beliefscope.pipeline.identification import current_identity
from beliefscope.pipeline.preparation import corpus_of, preparations, prepared
from beliefscope.pipeline.sampling import needs_of, samples_of
from beliefscope.stats.tables import Tables, Unsupported
from beliefscope.workspace.files import read_table
from beliefscope.workspace.layout import STORE_STAGES, Workspace

COLUMNS = ["prompts", "tokens", "cached prompts", "tokens to compute", "new bytes"]
TYPICAL_ANSWER = 4  # tokens
Promised = dict[tuple[object, str], set[str]]  # by pool and row, the arrays that an earlier task will compute


def current_samples(workspace: Workspace, params: Params) -> tuple[Tables, list[str]]:
    """What the `sample` stage would write now, and the warnings about the data."""
    corpus = corpus_of(workspace, params)
    found = {name: prepared(workspace, params, name) for name in preparations(params)}
    statements = Statements.of(
        corpus.statements, corpus.own_rows, **{name: own.rows for name, own in found.items()}
    )
    notes = corpus.notes + [note for own in found.values() for note in own.notes]
    return samples_of(needs_of(statements, params), params), notes


def plans(workspace: Workspace, params: Params, samples: Tables) -> Iterator[tuple[Session, pd.DataFrame]]:
    """For each model, a row per task."""
    adopt_stores(workspace)
    promised: Promised = {}
    for model in params.models:
        session = Session(workspace, params, model, current_identity(workspace, params, model))
        yield session, _plan(session, samples, promised)


def _plan(session: Session, samples: Tables, promised: Promised) -> pd.DataFrame:
    table, params = {}, session.params
    passes: list[tuple[Work, set[tuple[int, ...]]]] = []  # the prompts that each earlier task runs
    for work in _works(session, samples):
        absent = work.missing()
        names, lacking = set(work.row_bytes), {work.keys[row] for row in absent}
        rows = [row for row in absent if not names <= promised.get((work.pool.folder, work.keys[row]), set())]
        promised |= {(work.pool.folder, work.keys[row]): names for row in rows}
        prompts = {tuple(work.sequences[row]) for row in rows}
        prompts = prompts.difference(*(own for earlier, own in passes if can_share_passes(earlier, work)))
        passes.append((work, prompts))
        nodes = len(Trie.of(list(prompts)).token)
        if REPLY in names:
            nodes += len(rows) * (REPLY_TOKENS - 1)
        if any(name.endswith(f"/{TOKENS}") for name in names):
            nodes += TYPICAL_ANSWER * sum(span_of(work.sequences[row]) is None for row in rows)
        cached = sum(key not in lacking for key in work.keys)
        table[work.task] = [len(work.ids), sum(map(len, work.sequences)), cached, nodes, work.size(len(rows))]
    for name, experiment in params.experiments.items():
        if experiment.uses_model and params.switch(name).runs_on(session.name):
            with suppress(Unsupported):
                stages = experiment.plan(session, samples)
                table |= {stage: [count, tokens, 0, nodes, 0] for stage, count, tokens, nodes in stages}
    return pd.DataFrame.from_dict(table, orient="index", columns=COLUMNS)


def _works(session: Session, samples: Tables) -> Iterator[Work]:
    """A task that rests on generated text is planned with the last run's text, or else with a stand-in."""
    texts, stored = {}, session.workspace.elicited(session.name, "ask")
    if stored.is_file():
        texts = {str(task): rows.set_index("id")["text"] for task, rows in read_table(stored).groupby("task")}
    for stage in STORE_STAGES:
        for requests in rounds(requests_of(session.name, samples[stage])):
            yield from works_of(session, requests, texts)


def weight_bytes(session: Session) -> int:
    """In the model's dtype, and so an upper limit for a quantised checkpoint."""
    values = sum(parameter.numel() for parameter in session.weightless_model.model.parameters())
    return values * (4 if session.identity.dtype == "float32" else 2)
