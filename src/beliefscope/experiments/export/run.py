"""Train the detector, and export it."""

import json

from beliefscope.experiments.export.analysis import train_detector
from beliefscope.experiments.inputs import Inputs
from beliefscope.exports import ENDING, site_name
from beliefscope.lm.identity import Identity
from beliefscope.stats.tables import Tables


def run(inputs: Inputs) -> Tables:
    store, rows = inputs.store(), inputs.sample("export")
    trained = train_detector(store, rows, inputs.params.probe)
    held_out = trained.tables["held_out"].drop(columns="site").set_index("form")
    about = {
        **Identity.from_fields(store.attributes).fields(),
        **{key: store.attributes[key] for key in ("precision", "prompt")},
        "chat_template": store.attributes["chat"] and inputs.params.options(inputs.model).chat_template,
        "full_stop": bool(rows["statement"].str.contains(ENDING).all()),
        "site": site_name(trained.site),
        "held_out": json.loads(held_out.to_json(orient="index")),
    }
    inputs.export("probe", about, trained.scorer.to_arrays())
    return trained.tables
