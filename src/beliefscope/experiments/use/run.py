"""Join the Use experiment to a model: search on the tune blocks, test on the test blocks, export the vectors."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
from safetensors.numpy import load_file

from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.use.analysis import Measure, Readout, evaluate, search
from beliefscope.experiments.use.steering import Geometry, Steering
from beliefscope.exports import read_vectors, site_name, write_export
from beliefscope.lm.geometry import unembedding, written_by
from beliefscope.lm.jobs import Steer, collect
from beliefscope.probes.catalogue import PROBES
from beliefscope.sites import Intervention
from beliefscope.stats.directions import DIRECTIONS_FILE, Directions
from beliefscope.stats.tables import Tables
from beliefscope.workspace.files import existing
from beliefscope.workspace.session import Session


def run_search(inputs: Inputs) -> Tables:
    session = _session(inputs)
    return search(_steering(inputs, session), _measure(session), inputs.sample("use"), inputs.params.use)


def run_test(inputs: Inputs) -> Tables:
    grid, session, params = inputs.table("steer_search", "settings"), _session(inputs), inputs.params
    steering = _steering(inputs, session)
    tables = evaluate(steering, _measure(session), inputs.sample("use"), grid, params.use, params.steer)
    _export(inputs, session, steering, grid, tables)
    return tables


def _session(inputs: Inputs) -> Session:
    return inputs.session or Session.open(inputs.workspace, inputs.params, inputs.model)


def _steering(inputs: Inputs, session: Session) -> Steering:
    workspace, use = inputs.workspace, inputs.params.use
    sites = inputs.table("probe", "sites")
    directions = Directions(load_file(existing(workspace.results("probe", inputs.model) / DIRECTIONS_FILE)))
    supplied = None if use.direction in PROBES else read_vectors(workspace.root / use.direction)
    true, false = session.answers
    axis = session.runner.call(unembedding, true) - session.runner.call(unembedding, false)
    geometry = Geometry(partial(session.runner.call, written_by), axis)
    rows = inputs.sample("use_direction")
    return Steering(inputs.store(), rows, sites, directions, geometry, use, inputs.params.probe.C, supplied)


def _measure(session: Session) -> Measure:
    def measure(statements: Sequence[str], interventions: Sequence[Intervention]) -> Readout:
        true, false = session.answers
        job, label = Steer(true + false, interventions), f"{len(interventions)} settings"
        found = collect(session.runner.map(job, session.encode("use", statements), label))
        before, after = (
            np.add.reduceat(found[name], [0, len(true)], axis=-1) for name in ("before", "after")
        )
        favourites = [session.encoder.tokenizer.decode([token]) for token in found["favourite"]]
        return Readout(before, after.swapaxes(0, 1), found["kl"].T, favourites)

    return measure


def _export(inputs: Inputs, session: Session, steering: Steering, grid: pd.DataFrame, tables: Tables) -> None:
    """The vectors of as many sites as the search or the test ever steered."""
    largest_k = pd.concat([grid, tables.get("settings")]).groupby("kind")["k"].max()
    vectors = {
        site_name(site): steering.theta(site)
        for kind, k in largest_k.items()
        for site in steering.sites[kind][:k]
    }
    params = inputs.params
    about = {
        **asdict(session.identity),
        **params.use.model_dump(include={"direction", "scaling", "every_position"}),
        "prompt": params.prompts.use,
        "sites": list(vectors),
        "chat_template": session.chats("use") and session.encoder.chat_template,
        "held_out": json.loads(tables["steering"].to_json(orient="records")) if "steering" in tables else [],
    }
    write_export(inputs.workspace.export(inputs.model, "steering"), "steering", about, vectors)
