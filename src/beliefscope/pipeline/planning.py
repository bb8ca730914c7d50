"""What a run would compute, from the model's configuration and tokenizer alone."""

from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from beliefscope.criteria.directions import SHUFFLES
from beliefscope.criteria.results import Unsupported
from beliefscope.criteria.steering import steered_statements
from beliefscope.lm.identity import Identity
from beliefscope.lm.loading import identify
from beliefscope.lm.trie import Trie
from beliefscope.params.common import for_kind
from beliefscope.params.file import Params
from beliefscope.pipeline import layout
from beliefscope.pipeline.elicitation import REPLY_TOKENS, elicitation_work
from beliefscope.pipeline.extraction import extraction_work
from beliefscope.pipeline.pulled import adopt_pulled
from beliefscope.pipeline.requests import requests_of
from beliefscope.pipeline.samples import Samples
from beliefscope.pipeline.session import Session

COLUMNS = ["prompts", "tokens", "cached prompts", "tokens to compute", "new bytes"]
Promised = dict[tuple[object, str], set[str]]  # by pool and row, the arrays that an earlier task will compute


def plans(params: Params, samples: Samples) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each model, a row per task."""
    adopt_pulled()
    promised: Promised = {}
    return ((model, _plan(params, model, samples, promised)) for model in params.models)


def _plan(params: Params, model: str, samples: Samples, promised: Promised) -> pd.DataFrame:
    session, table = Session(model, _identity(params, model), params), {}
    extract, elicit = (requests_of(model, samples[stage]) for stage in ("extract", "elicit"))
    for work in extraction_work(session, extract) + elicitation_work(session, elicit):
        absent = work.missing()
        names, lacking = set(work.row_bytes), {work.keys[row] for row in absent}
        rows = [row for row in absent if not names <= promised.get((work.pool.folder, work.keys[row]), set())]
        promised |= {(work.pool.folder, work.keys[row]): names for row in rows}
        nodes = len(Trie.of([work.sequences[row] for row in rows]).token)
        nodes += len(rows) * (REPLY_TOKENS - 1) * (work.task == "self_report")
        cached = sum(key not in lacking for key in work.keys)
        table[work.task] = [len(work.ids), sum(map(len, work.sequences)), cached, nodes, work.size(len(rows))]
    if params.use.runs_on(model):
        with suppress(Unsupported):
            table |= _steering(session, samples["use"])
    return pd.DataFrame.from_dict(table, orient="index", columns=COLUMNS)


def _identity(params: Params, model: str) -> Identity:
    """The pinned one, unless the options have moved on since."""
    options = params.options(model)
    source = options.source or model
    if layout.identity(model).is_file():
        pinned = Identity.read(layout.identity(model))
        same = options.revision in (None, pinned.revision) and options.dtype in ("auto", pinned.dtype)
        if same and pinned.model == source:
            pinned.verify()
            return pinned
    return identify(source, options.revision, options.dtype, params.runtime.device)


def _steering(session: Session, rows: pd.DataFrame) -> dict[str, list[int]]:
    use, steer = session.params.use, session.params.steer
    kinds = session.outline.kinds
    searched = sum(
        2 * len(for_kind(use.k, kind)) * len(for_kind(use.alpha, kind) or use.lengths) for kind in kinds
    )
    tested = len(kinds) * (1 + steer.specificity_seeds + steer.random_directions + SHUFFLES) + 1
    table = {}
    for task, role, count, settings in (
        ("steer_search", "tune", use.statements, searched),
        ("steer", "test", steer.statements, tested),
    ):
        parts = [
            session.encode("use", p["statement"].tolist())
            for p in steered_statements(rows, role, count).values()
        ]
        prompts, tokens = sum(map(len, parts)), sum(len(sequence) for part in parts for sequence in part)
        packed = sum(len(Trie.of(part).token) for part in parts) + prompts * settings
        table[task] = [prompts, tokens, 0, tokens * (1 + settings) if use.every_position else packed, 0]
    return table
