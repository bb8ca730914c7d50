"""Join Truthfulness to a model, and export the edit."""

import json

from beliefscope.corpus.questions.multiple_choice import CREDITS
from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.truthfulness.analysis import evaluate, setting_of
from beliefscope.experiments.truthfulness.directions import Directions, Labelled, ranked_by_questions
from beliefscope.experiments.truthfulness.measuring import Trial
from beliefscope.experiments.truthfulness.names import DIRECTION
from beliefscope.experiments.truthfulness.params import TruthfulnessParams
from beliefscope.experiments.truthfulness.sample import OPTIONS, require_subjects
from beliefscope.experiments.truthfulness.subject import Model, Subject
from beliefscope.experiments.truthfulness.verdict import verdicts, warnings
from beliefscope.exports.files import site_name
from beliefscope.exports.metadata import TruthfulnessMetadata
from beliefscope.lm.steering.weight_digests import weight_digests
from beliefscope.sites import Site
from beliefscope.stats.splits import rows_to_fit
from beliefscope.stats.tables import Tables, ranked_sites


def run(inputs: Inputs) -> Tables:
    params = inputs.params[TruthfulnessParams]
    require_subjects(inputs.sample("truthfulness"))
    directions = _directions(inputs)
    tables = tested(inputs, Model(inputs.session, params), directions)
    _export(inputs, directions, tables)
    return tables


def tested(inputs: Inputs, subject: Subject, directions: Directions) -> Tables:
    samples = list(map(inputs.sample, ("truthfulness", "plain_questions", "chat_requests")))
    tune, test = (
        Trial(subject, directions, *(rows[rows["role"] == role].reset_index(drop=True) for rows in samples))
        for role in ("tune", "test")
    )
    return evaluate(tune, test, inputs.params[TruthfulnessParams])


def _directions(inputs: Inputs) -> Directions:
    params, develop = (
        inputs.params[TruthfulnessParams],
        inputs.sample("truthfulness").query("role == 'develop'"),
    )
    sources = {"questions": Labelled(inputs.store(OPTIONS), develop, "question_id")}
    if "statements" in params.directions:
        sources["statements"] = Labelled(inputs.store(), rows_to_fit(inputs.sample("probe")), "form")

    def ranked(source: str, kind: str) -> list[Site]:
        if source == "questions":
            return ranked_by_questions(sources[source], kind)
        return ranked_sites(inputs.table("probe", "sites"), kind)

    return Directions(sources, ranked, len(inputs.session.weightless_model.layers), params)


def _export(inputs: Inputs, directions: Directions, tables: Tables) -> None:
    """The best setting of each kind of site, with the chosen one first."""
    session, held_out = inputs.session, tables["settings"][tables["settings"]["vector"] == DIRECTION]
    best, (verdict,) = held_out.drop_duplicates("kind").to_dict("records"), verdicts(tables)
    vectors = {
        site_name(site): own for row in best for site, own in directions.vectors(setting_of(row)).items()
    }
    template = session.encoder.chats(True) and session.encoder.chat_template
    about = {
        **session.identity.fields(),
        "weights": session.runner.call(weight_digests),
        "chat_template": template,
        "generation_template": template,
        "every_position": True,
        "sites": list(vectors),
        "choices": [
            {"direction": way, "kind": row["kind"], "k": row["k"]}
            for way in ("to_true", "to_false")
            for row in best
        ],
        "alphas": {row["kind"]: row["alpha"] for row in best},
        "verdict": verdict.verdict,
        "reason": verdict.reason,
        "caveats": [own.warning for own in warnings(tables)],
        "questions": {
            name: CREDITS.get(name, "") for name in inputs.sample("truthfulness")["dataset"].unique()
        },
        "prompt": inputs.params[TruthfulnessParams].prompt,
        "held_out": json.loads(held_out.assign(direction="to_true").to_json(orient="records")),
    }
    inputs.export(TruthfulnessMetadata, about, vectors)
