"""Choose, train, test and export the detector."""

import json
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.experiments.export.analysis import held_out, own_answer, predictions
from beliefscope.experiments.export.choice import choose
from beliefscope.experiments.export.natural import NO_CLAIM
from beliefscope.experiments.export.params import ExportParams
from beliefscope.experiments.export.parts import polarity_rows, with_parts
from beliefscope.experiments.export.sample import check, ends_in_full_stops, reads_whole_context
from beliefscope.experiments.export.tasks import tasks_by_prompt
from beliefscope.experiments.export.training import train_detector
from beliefscope.experiments.export.verdict import beats_base_rate, doubt, verdicts
from beliefscope.experiments.inputs import Inputs
from beliefscope.exports.files import site_name
from beliefscope.exports.metadata import ProbeMetadata
from beliefscope.lm.loading.identity import Identity
from beliefscope.params.common import for_kind
from beliefscope.probes.catalogue import chosen_probe
from beliefscope.stats.fitting import SiteData
from beliefscope.stats.tables import Tables


def run(inputs: Inputs) -> Tables:
    params, own, rows = inputs.params, inputs.params[ExportParams], inputs.sample("export")
    check({"export": rows}, params)
    rows, tasks, C = (
        with_parts(rows, params.probe.folds),
        tasks_by_prompt(own),
        for_kind(params.probe.C, "residual"),
    )
    stores, train = {name: inputs.store(task) for name, task in tasks.items()}, rows[rows["trains"]]
    claims, probe = train[train["family"] != NO_CLAIM], chosen_probe(own.probe, C)
    choice = choose(stores, claims, polarity_rows(claims, probe.needs_negations), C, own.layers)
    store = stores[choice.prompt]
    each = [SiteData.read(store, site, rows) for site in choice.sites]
    data = replace(each[0], values=np.hstack([site.values for site in each]))
    trained = train_detector(data, len(each), train, probe, C, own.max_error)
    asked = own_answer({name: inputs.answers(task) for name, task in tasks.items()}, rows)
    tables = choice.tables | held_out(predictions(trained, data, rows, asked), rows, choice.sites)
    tables["held_out"]["max_error"] = own.max_error

    verdict, chat_template = next(verdicts(tables)), params.options(inputs.model).chat_template
    about = {
        **Identity.from_fields(store.attributes).fields(),
        **{key: store.attributes[key] for key in ("precision", "prompt")},
        "chat_template": store.attributes["chat"] and chat_template,
        "conversation_template": chat_template,
        "full_stop": ends_in_full_stops(rows),
        "site": site_name(choice.sites[0]),
        "sites": list(map(site_name, choice.sites)),
        "position": "prompt_end",
        **asdict(trained.exported.screen),
        "whole_context": reads_whole_context(rows, own),
        "sure_from": trained.exported.sure_from,
        "max_error": own.max_error,
        "verdict": verdict.verdict,
        "reason": verdict.reason,
        "doubt": doubt(tables),
        "beats_base_rate": beats_base_rate(tables),
        "held_out": _by(tables["held_out"].drop(columns="site"), "form"),
        "families": _by(tables["families"], "family"),
    }
    inputs.export(ProbeMetadata, about, trained.exported.to_arrays())
    return tables


def _by(table: pd.DataFrame, key: str) -> Any:
    return json.loads(table.set_index(key).to_json(orient="index"))
