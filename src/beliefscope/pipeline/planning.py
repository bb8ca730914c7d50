"""What a run would compute, from the model's configuration and tokenizer alone."""

from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from beliefscope.activations.pulled import adopt_pulled
from beliefscope.activations.requests import requests_of
from beliefscope.activations.session import Session
from beliefscope.activations.work import Work, can_share_passes
from beliefscope.lm.engine.pooling import span_of
from beliefscope.lm.engine.trie import Trie
from beliefscope.lm.runners.answering import TOKENS
from beliefscope.params.file import Params
from beliefscope.pipeline.asking import Asking
from beliefscope.pipeline.elicitation import REPLY, REPLY_TOKENS, elicitation_work
from beliefscope.pipeline.extraction import extraction_work
from beliefscope.pipeline.identification import current_identity
from beliefscope.stats.tables import Tables, Unsupported
from beliefscope.workspace.files import read_table
from beliefscope.workspace.layout import STORE_STAGES, Workspace

COLUMNS = ["prompts", "tokens", "cached prompts", "tokens to compute", "new bytes"]
TYPICAL_ANSWER = 4  # tokens
Promised = dict[tuple[object, str], set[str]]  # by pool and row, the arrays that an earlier task will compute


def plans(
    workspace: Workspace, params: Params, samples: Tables, questions: pd.DataFrame
) -> Iterator[tuple[Session, pd.DataFrame]]:
    """For each model, a row per task."""
    adopt_pulled(workspace)
    promised: Promised = {}
    for model in params.models:
        session = Session(workspace, params, model, current_identity(workspace, params, model))
        yield session, _plan(session, samples, questions, promised)


def _plan(session: Session, samples: Tables, questions: pd.DataFrame, promised: Promised) -> pd.DataFrame:
    table, params = {}, session.params
    extract, elicit = (requests_of(session.name, samples[stage]) for stage in STORE_STAGES)
    passes: list[tuple[Work, set[tuple[int, ...]]]] = []  # the prompts that each earlier task runs
    works = [*extraction_work(session, extract), *elicitation_work(session, elicit).values()]
    for work in (*works, *_asking_work(session, questions)):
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
                stages = experiment.load("planning").plan(session, samples)
                table |= {stage: [count, tokens, 0, nodes, 0] for stage, count, tokens, nodes in stages}
    return pd.DataFrame.from_dict(table, orient="index", columns=COLUMNS)


def _asking_work(session: Session, questions: pd.DataFrame) -> list[Work]:
    """Until the model has answered, a right answer stands in for its own in the baselines that read it."""
    if questions.empty or not session.params.answers.runs_on(session.name):
        return []
    asking, stored = Asking(session, questions), session.workspace.answers(session.name)
    answers = questions["right_answers"].map(lambda own: next(iter(own), ""))
    if stored.is_file():
        answers = questions["id"].map(read_table(stored).set_index("id")["answer"]).fillna(answers)
    answered = questions.assign(answer=questions["answer"].where(questions["answer"] != "", answers))
    return [*asking.works, *asking.follow_up(answered)]


def weight_bytes(session: Session) -> int:
    """In the model's dtype, and so an upper limit for a quantised checkpoint."""
    values = sum(parameter.numel() for parameter in session.weightless_model.model.parameters())
    return values * (4 if session.identity.dtype == "float32" else 2)
