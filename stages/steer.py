"""Steer the test statements at the chosen or overridden setting, and export the directions."""

import json
from dataclasses import asdict

from beliefscope.criteria.results import Tables
from beliefscope.criteria.use import SCORES, evaluate
from beliefscope.exports import site_name, write_export
from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.experiment import conduct, needed, sample
from beliefscope.pipeline.session import Session
from beliefscope.pipeline.staleness import probes_digest
from beliefscope.pipeline.steering import prepare


def main(params: Params, model: str) -> None:
    folder = layout.export(model, "steering")
    folder.mkdir(parents=True, exist_ok=True)

    def work() -> Tables:
        grid, session = needed("steer_search", model, "settings"), Session.open(params, model)
        steering, measure = prepare(session)
        tables = evaluate(steering, measure, sample("use"), grid, params.use, params.steer)
        most = (
            tables.get("settings", grid)
            .groupby("kind")["k"]
            .max()
            .combine(grid.groupby("kind")["k"].max(), max, 0)
        )
        vectors = {
            site_name(s): steering.theta(s) for kind, k in most.items() for s in steering.sites[kind][:k]
        }
        about = asdict(session.identity) | params.use.model_dump(
            include={"direction", "scaling", "every_position"}
        )
        about |= {"prompt": params.prompts.use, "sites": list(vectors)}
        about["chat_template"] = session.chats("use") and session.encoder.chat_template
        about["held_out"] = (
            json.loads(tables["steering"].to_json(orient="records")) if "steering" in tables else []
        )
        write_export(folder, "steering", about, vectors)
        return tables

    conduct("steer", model, SCORES, work, params.use.runs_on(model), probes_digest(model))


stage.run_for_model(main)
