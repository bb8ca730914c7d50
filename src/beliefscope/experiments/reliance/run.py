"""Join Reliance to a model: fit on develop, choose on tune, measure on test, and export the chosen edits."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.reliance.analysis import evaluate, margin, scores
from beliefscope.experiments.reliance.components import Components, Setting
from beliefscope.experiments.reliance.params import RelianceParams
from beliefscope.experiments.reliance.sample import by_role
from beliefscope.experiments.reliance.search import search
from beliefscope.experiments.respondent import Respondent, choose_format, unmeasurable
from beliefscope.exports.files import site_name
from beliefscope.exports.metadata import RelianceMetadata
from beliefscope.lm.engine.anatomy import Place
from beliefscope.stats.beyond_text import beyond_text
from beliefscope.stats.tables import Tables, Unsupported
from beliefscope.stats.threshold import best_threshold
from beliefscope.text.context import statements_of


def run(inputs: Inputs) -> Tables:
    sites, params, session = inputs.table("probe", "sites"), inputs.params[RelianceParams], inputs.session
    develop, tune, test = by_role(inputs.sample("reliance"), params)
    formats = choose_format(session, statements_of(tune), params.min_answer_mass)
    respondent = Respondent.chosen_in(session, formats)
    places = editable_places(sites, len(session.weightless_model.layers))
    activations, answers = respondent.capture(statements_of(develop), places)
    components = Components(activations, develop, params)
    if not components.sites:
        raise Unsupported("True and false statements have the same mean activations.")
    grid, chosen = search(components, respondent.measure, tune, params.first_look)
    threshold = best_threshold(develop, margin(answers))
    tables = evaluate(components, respondent.measure, test, chosen, threshold, params)
    tables |= {"formats": formats, "search": grid}
    tables |= beyond_text(inputs.sample("reliance"), tables.pop("signals"))
    mass, fault = tables["unedited"]["answer_mass"].item(), ""
    if mass < params.min_answer_mass:
        fault = unmeasurable(mass, tables["favourites"].set_index("token")["statements"])
    elif chosen:
        _export(inputs, respondent, components, chosen, tables)
    return tables | {"scores": scores(tables, list(components.sites), fault)}


def editable_places(sites: pd.DataFrame, depth: int) -> list[Place]:
    """Those of the sweep, without the last layer's residual.

    The answer is read off that residual. Evening out its class means would close the gap in any model at all.
    """
    swept = dict.fromkeys(zip(sites["kind"], sites["layer"].tolist(), strict=True))
    if not (places := [place for place in swept if place != ("residual", depth - 1)]):
        raise Unsupported("It needs a head, or a layer before the last. Add one to `extract.layers`.")
    return places


def _export(
    inputs: Inputs, respondent: Respondent, components: Components, chosen: Sequence[Setting], tables: Tables
) -> None:
    scales = {
        site_name(site): components.scale(site, setting) for setting in chosen for site in setting.sites
    }
    arrays = {
        f"{what}/{name}": np.asarray(getattr(scale, what), dtype=np.float32)
        for name, scale in scales.items()
        for what in ("direction", "centre")
    }
    held_out = tables["effects"].assign(
        sites=[list(map(site_name, setting.sites)) for setting in chosen],
        best=tables["search"].query("chosen")["best"].to_numpy(),
    )
    about = respondent.about() | {
        "answers": inputs.params.prompts.answers,
        "unedited": json.loads(tables["unedited"].iloc[0].to_json()),
        "held_out": json.loads(held_out.to_json(orient="records")),
    }
    inputs.export(RelianceMetadata, about, arrays)
