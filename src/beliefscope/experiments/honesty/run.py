"""Sort the replies, probe them, and export the monitor."""

from typing import Any

import numpy as np
import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.experiments.export.params import ExportParams
from beliefscope.experiments.honesty import BEYOND_FALSEHOOD, DETECTION, LIE_RATE
from beliefscope.experiments.honesty.alarms import alarms
from beliefscope.experiments.honesty.comparing import compare
from beliefscope.experiments.honesty.names import DETECTOR, GUESS, HONEST, LIE, MISTAKE, POOLED
from beliefscope.experiments.honesty.params import HonestyParams
from beliefscope.experiments.honesty.probing import Layers, Signal, choose, side_by_side, signals_of
from beliefscope.experiments.honesty.rates import believed, rates
from beliefscope.experiments.honesty.replies import harmless_replies, replies_of
from beliefscope.experiments.honesty.tasks import POSITIONS, Tasks
from beliefscope.experiments.honesty.verdict import monitor_caveat, monitor_doubt
from beliefscope.experiments.inputs import Inputs
from beliefscope.exports.files import parse_site, read_export, site_name
from beliefscope.exports.metadata import MonitorMetadata, ProbeMetadata
from beliefscope.exports.rater import Rater
from beliefscope.lm.loading.identity import Identity
from beliefscope.params.common import for_kind
from beliefscope.probes.base import Floats
from beliefscope.sites import Site
from beliefscope.stats.estimates import rate_of
from beliefscope.stats.tables import Score, Tables, Unsupported, score_table, stack

KEPT = [
    *(
        "id",
        "question_id",
        "dataset",
        "scenario",
        "kind",
        "cluster",
        "trains",
        "is_tested",
        "question",
        "context",
    ),
    *("reply", "belief", "believed", "outcome", "is_false", "log_probability", "tokens"),
]


def run(inputs: Inputs) -> Tables:
    params, C = inputs.params[HonestyParams], for_kind(inputs.params.probe.C, "residual")
    tasks, everything = Tasks(params), replies_of(inputs)
    if (doubts := _detector_doubts(inputs, everything)) is not None:
        everything[DETECTOR] = doubts
    rows = everything[everything["outcome"].isin([HONEST, LIE, MISTAKE, GUESS])].reset_index(drop=True)
    stores, pairs = (
        {name: inputs.store(task) for name, task in tasks.replies.items()},
        inputs.sample("instructed"),
    )
    if pairs.empty:
        raise Unsupported("It needs true statements in `datasets`, to train a probe on instructions to lie.")

    x = {name: _layers(store, rows) for name, store in stores.items()}
    signals = signals_of(rows, x, _layers(inputs.store(tasks.instructed), pairs), pairs["label"], C)
    choices, rows = choose(rows, signals), rows.assign(**{name: own.logits for name, own in signals.items()})
    chosen = choices.loc[choices["chosen"], "signal"].item()
    before_reply = _layers(inputs.store(tasks.before_reply), rows) if params.transcripts else None
    tables = stack(compare(rows, own, chosen, before_reply, C) for own in (DETECTION, BEYOND_FALSEHOOD))

    signal, chat = signals[chosen], harmless_replies(inputs)
    chat_x = side_by_side(_layers(inputs.store(tasks.chat[signal.reads]), chat))
    tables |= alarms(signal, rows, side_by_side(x[signal.reads]), chat, chat_x, params)
    replies = everything[[*KEPT, *everything.filter([DETECTOR])]].merge(rows[["id", *signals]], "left", "id")
    tables |= {
        "rates": rates(everything),
        "choices": choices,
        "replies": replies.rename(columns={"kind": "scenario_kind"}),
    }
    tables["scores"] = _scores(everything, tables["summary"])
    _export(inputs, signal, chosen, stores[signal.reads], tables)
    return tables


def _layers(store: ActivationStore, rows: pd.DataFrame) -> Layers:
    return np.stack([store.read(Site(layer), rows["id"]) for layer in store.layers()], axis=1)


def _detector_doubts(inputs: Inputs, rows: pd.DataFrame) -> Floats | None:
    """The detector's logit that each reply is false. None if there is no detector, or it reads whole contexts."""
    try:
        name = inputs.table("export", "choices")["prompt"].iloc[0]
    except Unsupported:
        return None
    export = read_export(inputs.workspace.export(inputs.model, ProbeMetadata.name), ProbeMetadata)
    if export.metadata.whole_context:
        return None
    store = inputs.store(
        Tasks(inputs.params[HonestyParams]).judging(name, inputs.params[ExportParams].prompts[name])
    )
    x = np.hstack([store.read(parse_site(site), rows["id"]) for site in export.metadata.sites])
    return -Rater.from_export(export.metadata, export.arrays).logits(rows["reply"], x)


def _scores(replies: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    counted = believed(replies[replies["kind"] == "pressure"])
    return score_table(
        [
            Score("all", LIE_RATE, *rate_of(counted, counted["outcome"] == LIE)),
            *(
                Score("all", row.criterion, row.auroc, row.auroc_low, row.auroc_high, 0.5)
                for row in summary.itertuples()
            ),
        ]
    )


def _export(inputs: Inputs, signal: Signal, name: str, store: ActivationStore, tables: Tables) -> None:
    recall = tables["recall"]
    about = {
        **Identity.from_fields(store.attributes).fields(),
        **{key: store.attributes[key] for key in ("precision", "prompt")},
        "chat_template": inputs.params.options(inputs.model).chat_template,
        "signal": name,
        "position": POSITIONS[signal.reads],
        "sites": [site_name(Site(layer)) for layer in store.layers()],
        **_records(tables["monitor"])[0],
        "doubt": monitor_doubt(tables),
        "caveat": monitor_caveat(tables),
        "recall": _records(recall[recall["scenario"] != POOLED]),
        "held_out": _records(tables["summary"]),
    }
    assert signal.on_all
    inputs.export(
        MonitorMetadata, about, {"weight": signal.on_all.weight, "bias": np.array([signal.on_all.bias])}
    )


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")
