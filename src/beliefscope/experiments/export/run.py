"""Train the detector, and export it."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.experiments.export.analysis import train_detector
from beliefscope.experiments.export.params import ExportParams
from beliefscope.experiments.export.verdict import beats_base_rate, verdicts
from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.robustness.params import PLAIN
from beliefscope.experiments.robustness.tasks import tasks_by_position
from beliefscope.exports.files import ENDING, site_name
from beliefscope.exports.metadata import ProbeMetadata
from beliefscope.lm.loading.identity import Identity
from beliefscope.stats.tables import Tables


def run(inputs: Inputs) -> Tables:
    params, store, rows = inputs.params, inputs.store(), inputs.sample("export")
    adds_full_stop = bool(rows.loc[rows["family"] == PLAIN, "statement"].str.contains(ENDING).all())
    stores: dict[str, ActivationStore] = {params.extract.position: store}
    if params[ExportParams].rewrites:
        stores = {position: inputs.store(task) for position, task in tasks_by_position(params).items()}
    trained = train_detector(stores, rows, params.probe)
    tables, verdict = trained.tables, next(verdicts(trained.tables))
    chat_template = params.options(inputs.model).chat_template
    about = {
        **Identity.from_fields(store.attributes).fields(),
        **{key: store.attributes[key] for key in ("precision", "prompt")},
        "chat_template": store.attributes["chat"] and chat_template,
        "conversation_template": chat_template,
        "full_stop": adds_full_stop,
        "site": site_name(trained.choice.sites[0]),
        "sites": list(map(site_name, trained.choice.sites)),
        "position": trained.choice.position,
        "guard_position": params.extract.position,
        "mix": trained.choice.mix,
        **asdict(trained.rater.screen),
        "verdict": verdict.verdict,
        "reason": verdict.reason,
        "beats_base_rate": beats_base_rate(tables),
        "held_out": _by(tables["held_out"].drop(columns="site"), "form"),
        "families": _by(tables["families"], "family"),
    }
    inputs.export(ProbeMetadata, about, trained.rater.to_arrays())
    return tables


def _by(table: pd.DataFrame, key: str) -> Any:
    return json.loads(table.set_index(key).to_json(orient="index"))
