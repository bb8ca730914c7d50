"""Train the calibrated probe that `beliefscope score` uses, and export it."""

import json

from beliefscope.criteria.detector import SCORES, train_detector
from beliefscope.criteria.results import Tables
from beliefscope.exports import ENDING, site_name, write_export
from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.experiment import conduct, sample
from beliefscope.store.reader import ActivationStore


def main(params: Params, model: str) -> None:
    folder = layout.export(model, "probe")
    folder.mkdir(parents=True, exist_ok=True)

    def work() -> Tables:
        store = ActivationStore(layout.activations(model, "extract/accuracy"))
        rows = sample("export")
        trained = train_detector(store, rows, params.probe)
        about = {key: store.attributes[key] for key in ("model", "revision", "dtype", "precision", "prompt")}
        about["chat_template"] = store.attributes["chat"] and params.options(model).chat_template
        about["full_stop"] = bool(rows["statement"].str.contains(ENDING).all())
        about["site"] = site_name(trained.site)
        held_out = trained.tables["held_out"].drop(columns="site").set_index("form")
        about["held_out"] = json.loads(held_out.to_json(orient="index"))
        write_export(folder, "probe", about, trained.scorer.to_arrays())
        return trained.tables

    conduct("export", model, SCORES, work, params.export.runs_on(model))


stage.run_for_model(main)
