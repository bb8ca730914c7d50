"""Join the Use experiment to a model: search on the tune blocks, test on the test blocks, export the vectors."""

import json
from functools import partial

import pandas as pd

from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.respondent import Respondent, choose_format
from beliefscope.experiments.statements import evenly_drawn
from beliefscope.experiments.use.analysis import evaluate
from beliefscope.experiments.use.carrying import carried_scores
from beliefscope.experiments.use.params import SteerParams, UseParams
from beliefscope.experiments.use.search import safe_choices, search
from beliefscope.experiments.use.steering import Geometry, Steering
from beliefscope.exports.files import read_vectors, site_name
from beliefscope.exports.metadata import SteeringMetadata
from beliefscope.lm.steering.geometry import answer_axis, output_matrix
from beliefscope.probes.catalogue import PROBES
from beliefscope.stats.beyond_text import beyond_text
from beliefscope.stats.tables import Tables, score_table
from beliefscope.text.context import statements_of


def run_search(inputs: Inputs) -> Tables:
    rows, use, session = inputs.sample("use"), inputs.params[UseParams], inputs.session
    steering = _steering(inputs)
    statements = statements_of(evenly_drawn(rows, "tune", use.statements))
    formats = choose_format(session, statements, use.min_answer_mass)
    return search(steering, Respondent.chosen_in(session, formats).measure, rows, use) | {"formats": formats}


def run_test(inputs: Inputs) -> Tables:
    grid, params, session = inputs.table("steer_search", "settings"), inputs.params, inputs.session
    steering = _steering(inputs)
    respondent = Respondent.chosen_in(session, inputs.table("steer_search", "formats"))
    tables = evaluate(
        steering, respondent.measure, inputs.sample("use"), grid, params[UseParams], params[SteerParams]
    )
    if "steering" in tables:
        test = evenly_drawn(inputs.sample("use"), "test", params[SteerParams].statements)
        carried = carried_scores(
            steering, respondent.capture, test, tables["steering"], len(session.weightless_model.layers)
        )
        tables["scores"] = pd.concat([tables["scores"], score_table(carried)], ignore_index=True)
        along = pd.concat(steering.test_projections(kind).assign(kind=kind) for kind in steering.sites)
        tables |= beyond_text(inputs.sample("use_direction"), along.assign(logit=along["projection"]))
    _export(inputs, respondent, steering, grid, tables)
    return tables


def _steering(inputs: Inputs) -> Steering:
    sites, use, session = inputs.table("probe", "sites"), inputs.params[UseParams], inputs.session
    supplied = None if use.direction in PROBES else read_vectors(inputs.workspace.root / use.direction)
    call = session.runner.call
    geometry = Geometry(partial(call, output_matrix), call(answer_axis, *session.answers))
    return Steering(
        inputs.store(), inputs.sample("use_direction"), sites, geometry, use, inputs.params.probe.C, supplied
    )


def _export(
    inputs: Inputs, respondent: Respondent, steering: Steering, grid: pd.DataFrame, tables: Tables
) -> None:
    """The vectors of as many sites as the search or the test ever steered."""
    largest_k = pd.concat([grid, tables.get("settings")]).groupby("kind")["k"].max()
    vectors = {
        site_name(site): steering.theta(site)
        for kind, k in largest_k.items()
        for site in steering.sites[kind][:k]
    }
    params, session = inputs.params, respondent.session
    about = {
        **respondent.about(),
        **params[UseParams].model_dump(include={"direction", "scaling", "every_position"}),
        "sites": list(vectors),
        "choices": safe_choices(grid).to_dict("records"),
        "generation_template": session.chats("use") and session.encoder.chat_template,
        "held_out": json.loads(tables["steering"].to_json(orient="records")) if "steering" in tables else [],
    }
    inputs.export(SteeringMetadata, about, vectors)
