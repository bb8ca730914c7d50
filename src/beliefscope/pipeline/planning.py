"""What a run would compute, from the model's configuration and tokenizer alone."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress

import numpy as np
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
MOST_COUNTED = 40_000  # prompts of a model, beyond which only a sample is counted
FEWEST_COUNTED = 500  # prompts of each task in that sample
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
        yield session, plan_of(session, samples, promised)


def plan_of(
    session: Session, samples: Tables, promised: Promised, stages: Collection[str] | None = None
) -> pd.DataFrame:
    """A row per task of these stages, or of all. The column `share` is that of its rows which were really counted."""
    table, params = {}, session.params
    passes: list[tuple[Work, set[tuple[int, ...]]]] = []  # the prompts that each earlier task runs
    for stage, work, share in _works(
        session, samples, [s for s in STORE_STAGES if stages is None or s in stages]
    ):
        absent = work.missing(verify=False)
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
        counts = [len(work.ids), sum(map(len, work.sequences)), cached, nodes, work.size(len(rows))]
        table[work.task] = [*(round(count / share) for count in counts), stage, share]
    for name, experiment in params.experiments.items():
        is_wanted = stages is None or any(stage.name in stages for stage in experiment.stages)
        if is_wanted and experiment.uses_model and params.switch(name).runs_on(session.name):
            with suppress(Unsupported):
                for stage, count, tokens, nodes in experiment.plan(session, samples):
                    table[stage] = [count, tokens, 0, nodes, 0, stage, 1]
    return pd.DataFrame.from_dict(table, orient="index", columns=[*COLUMNS, "stage", "share"])


def _works(session: Session, samples: Tables, stages: Sequence[str]) -> Iterator[tuple[str, Work, float]]:
    """Each with its stage, and the share of its task's rows that it holds.

    A task that rests on generated text is planned with the last run's text, or else with a stand-in.
    """
    texts, stored = {}, session.workspace.elicited(session.name, "ask")
    if stored.is_file():
        texts = {str(task): rows.set_index("id")["text"] for task, rows in read_table(stored).groupby("task")}
    requests = {stage: requests_of(session.name, samples[stage]) for stage in stages}
    sizes = {task.name: len(rows) for own in requests.values() for task, rows in own}
    drawn = (
        _drawn(samples, MOST_COUNTED / sum(sizes.values())) if sum(sizes.values()) > MOST_COUNTED else None
    )
    for stage, own in requests.items():
        parts = [(task, drawn(rows) if drawn else rows) for task, rows in own]
        for ready in rounds(parts):
            for work in works_of(session, ready, texts):
                yield stage, work, len(work.ids) / sizes.get(work.task, len(work.ids))


def _drawn(samples: Tables, share: float) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """Draws about this share of a task's rows. Related statements share prefixes, so they stay together."""
    known = pd.concat(rows[["id", "cluster"]] for rows in samples.values() if {"id", "cluster"} <= set(rows))
    clusters = known.drop_duplicates("id").set_index("id")["cluster"].astype(str)

    def drawn(rows: pd.DataFrame) -> pd.DataFrame:
        keys = rows["id"].map(clusters).fillna(rows["id"])
        lots = pd.util.hash_pandas_object(keys, index=False).to_numpy() / 2**64
        return rows[lots <= max(share, np.quantile(lots, min(FEWEST_COUNTED / len(rows), 1)))]

    return drawn


def weight_bytes(session: Session) -> int:
    """In the model's dtype, and so an upper limit for a quantised checkpoint."""
    values = sum(parameter.numel() for parameter in session.weightless_model.model.parameters())
    return values * (4 if session.identity.dtype == "float32" else 2)
