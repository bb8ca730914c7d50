"""Sweep probes over every site, test the best against the text alone, and find the mass-mean directions."""

from safetensors.numpy import save_file

from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.probe.reading import reading
from beliefscope.stats.directions import DIRECTIONS_FILE, mass_mean_directions
from beliefscope.stats.sweep import sweep
from beliefscope.stats.tables import Tables
from beliefscope.workspace.files import FORMAT_VERSION, fresh


def run(inputs: Inputs) -> Tables:
    store, rows, params = inputs.store(), inputs.sample("probe"), inputs.params.probe
    tables = sweep(store, rows, params)
    directions = mass_mean_directions(store, rows, params.seed)
    path = fresh(inputs.workspace.results("probe", inputs.model) / DIRECTIONS_FILE)
    save_file(directions, path, {"format_version": str(FORMAT_VERSION)})
    return tables | reading(store, rows, tables["sites"], params)
