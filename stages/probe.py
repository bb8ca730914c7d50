"""Sweep probes over every site, and find the mass-mean directions."""

from safetensors.numpy import save_file

from beliefscope.criteria.directions import mass_mean_directions
from beliefscope.criteria.results import Tables
from beliefscope.criteria.sweep import sweep
from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.experiment import conduct, sample
from beliefscope.pipeline.tables import FORMAT_VERSION, fresh
from beliefscope.store.reader import ActivationStore


def main(params: Params, model: str) -> None:
    def work() -> Tables:
        store, rows = ActivationStore(layout.activations(model, "extract/accuracy")), sample("probe")
        tables = sweep(store, rows, params.probe)
        directions = dict(mass_mean_directions(store, rows, params.probe.seed).arrays)
        path = fresh(layout.results("probe", model) / "directions.safetensors")
        save_file(directions, path, {"format_version": str(FORMAT_VERSION)})
        return tables

    conduct("probe", model, ["best_site_accuracy"], work)


stage.run_for_model(main)
