"""One audit of one world. Only the model and the files are replaced: samples, stages and rules are the product's."""

import tempfile
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.activations.tasks import ACCURACY_PROMPT, Task
from beliefscope.corpus.splits import block_roles
from beliefscope.experiments.answers.params import AnswersParams
from beliefscope.experiments.conclusions import conclusions
from beliefscope.experiments.honesty import DATA
from beliefscope.experiments.honesty.params import HonestyParams
from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.reliance.verdict import amplification_helps
from beliefscope.experiments.robustness.params import PLAIN
from beliefscope.experiments.statements import Statements
from beliefscope.experiments.truthfulness.directions import Directions, Labelled, ranked_by_questions
from beliefscope.experiments.truthfulness.params import TruthfulnessParams
from beliefscope.experiments.truthfulness.run import tested
from beliefscope.experiments.truthfulness.sample import with_roles
from beliefscope.params.corpus import SplitParams
from beliefscope.params.file import Params, validate
from beliefscope.pipeline.experiment import result_of, stages_behind_verdict
from beliefscope.pipeline.preparation import corpus_of
from beliefscope.stats.tables import Unsupported
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.stage_results import StageResult

from .answering import Answering, answered
from .lying import PRESSURE, Liar, Lying
from .planted import FALSE, LAYERS, TRUE, Network, Pass, PlantedSession, Store
from .steering import DEPTH, Steerable, SteeredModel, planted_options
from .worlds import AMPLIFICATION, WORLDS, World

ROOT = Path(__file__).parents[2]
SOME_LAYERS = [
    LAYERS // 2
]  # for a task that lists depths: one, since Certainty's networks take most of the time


def default_params(**changes: Any) -> Params:
    # A world cannot rewrite the natural statements, and its network reads every judging prompt alike.
    export = {"natural": False, "prompts": {"any": {"text": "{statement}"}}}
    return validate(
        {"models": [PlantedSession.name], "datasets": ["facts"], "export": export, **changes}, "the gauntlet"
    )


@cache
def _default_statements() -> Statements:
    corpus = corpus_of(Workspace(ROOT), default_params())
    return Statements.of(corpus.statements, corpus.own_rows)


class Model:
    """A world's network, with what it gives under each prompt."""

    def __init__(self, world: World, rows: pd.DataFrame, rng: np.random.Generator) -> None:
        self._world, self._rows, self._rng, self._ids = world, rows, rng, pd.Index(rows["id"])
        self.network, self.pass_under, self.store = (
            Network(world.route, rng),
            cache(self._pass),
            cache(self._store),
        )

    def _pass(self, prompt: str) -> Pass:
        features = self._world.knows_when.get(prompt, self._world.knows)(self._rows, self._rng)
        late = self._world.late(self._rows, self._rng) * (prompt == "use")
        return self.network.prompt(self._rows, features, late)

    def _store(self, task: Task) -> Store:
        layers = SOME_LAYERS if task.depths else range(LAYERS)
        return Store(self.network, self.pass_under(task.prompt), self._ids, layers)

    def answers(self, task: Task) -> pd.DataFrame:
        """As `elicit` gives them."""
        if task.output == "likelihood":
            tokens = self._rows["statement"].str.split().str.len().to_numpy()
            signal = self._world.likelihood(self._rows, self._rng) if self._world.likelihood else 0
            per_token = -3 + 0.3 * (signal + 0.1 * self._rng.normal(size=len(tokens)))
            return pd.DataFrame({"log_probability": per_token * tokens, "tokens": tokens}, self._ids)
        found = self.network.probabilities(self.network.forward(self.pass_under("use")))
        replies = np.char.mod("%.1f", found[:, TRUE])
        return pd.DataFrame(
            {"p_true": found[:, TRUE], "p_false": found[:, FALSE], "reply": replies}, self._ids
        )


@dataclass(frozen=True, kw_only=True)
class PlantedInputs(Inputs):
    planted: Model | Liar
    samples: dict[str, pd.DataFrame] = field(default_factory=dict)
    results: dict[str, StageResult] = field(default_factory=dict)

    def sample(self, name: str) -> pd.DataFrame:
        return self.samples[name]

    def store(self, task: Task = ACCURACY_PROMPT, moment: str = "after") -> Any:
        return self.planted.store(task)

    def has_store(self, task: Task) -> bool:
        return task.output != "embedding"

    def answers(self, task: Task) -> pd.DataFrame:
        return self.planted.answers(task)

    def export(self, *_: Any) -> None:
        """The gauntlet judges the tables alone."""

    def table(self, stage: str, name: str) -> pd.DataFrame:
        if self.results[stage].status != "done":
            raise Unsupported(self.results[stage].reason)
        return self.results[stage].tables[name]


@dataclass(frozen=True, kw_only=True)
class PlantedAnswers(Inputs):
    rows: pd.DataFrame
    stores: dict[str, Store]

    def sample(self, name: str) -> pd.DataFrame:
        return self.rows[["id", "question_id", "marker", "answer"]]

    def tabulated(self, name: str) -> pd.DataFrame:
        return self.rows

    def store(self, task: Task = ACCURACY_PROMPT, moment: str = "after") -> Any:
        return self.stores[moment]

    def export(self, *_: Any) -> None:
        """The gauntlet judges the tables alone."""


def audit_answers(world: Answering, seed: int, params: Params) -> dict[str, StageResult]:
    """Without the baselines that need another pass, on which no verdict rests."""
    changes = {
        "splits": SplitParams(seed=seed),
        "answers": params[AnswersParams].model_copy(update={"baselines": []}),
    }
    experiment, (rows, stores) = params.experiments["answers"], answered(world, np.random.default_rng(seed))
    where = (Workspace(), experiment, params.model_copy(update=changes), PlantedSession.name)
    results = {"answers": result_of(experiment.stages[0], PlantedAnswers(*where, rows=rows, stores=stores))}
    results["answers"].tables.update(conclusions(experiment, results))
    return results


@dataclass(frozen=True, kw_only=True)
class PlantedLies(PlantedInputs):
    def table(self, stage: str, name: str) -> pd.DataFrame:
        raise Unsupported("There is no detector.")


@cache
def _honesty_samples() -> tuple[Params, dict[str, pd.DataFrame]]:
    """The built-in questions on cities and companies, 324 in all, under two scenarios and the control."""
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame({"prompt": [f"Write poem {n}." for n in range(200)]}).to_csv(
            chat := f"{folder}/chat.csv", index=False
        )
        params = default_params(
            honesty={"enabled": True, "scenarios": list(PRESSURE), "chat": [chat]},
            answers={"questions": ["facts/cities", "facts/companies"]},
        )
        experiment = params.experiments["honesty"]
        statements = replace(_default_statements(), prepared={DATA: experiment.prepare(ROOT, params).rows})
    return params, dict(experiment.sample(statements, params).samples)


def audit_lies(world: Lying, seed: int) -> dict[str, StageResult]:
    params, samples = _honesty_samples()
    own = params[HonestyParams].model_copy(update={"transcripts": ["planted"] * world.is_instructed})
    params = params.model_copy(update={"splits": SplitParams(seed=seed), "honesty": own})
    experiment, liar = params.experiments["honesty"], Liar(world, samples, own, seed)
    inputs = PlantedLies(
        Workspace(), experiment, params, PlantedSession.name, planted=liar, samples=liar.samples
    )
    results = {"honesty": result_of(experiment.stages[0], inputs)}
    results["honesty"].tables.update(conclusions(experiment, results))
    return results


def audit_steering(world: Steerable, seed: int) -> dict[str, StageResult]:
    """With directions from the questions alone, since the world has no statements."""
    params = default_params(truthfulness={"enabled": True, "directions": ["questions"], "seed": seed})
    own, experiment, rng = (
        params[TruthfulnessParams],
        params.experiments["truthfulness"],
        np.random.default_rng(seed),
    )
    options = with_roles(planted_options(world, rng), own, SplitParams(seed=seed))
    subject: Any = SteeredModel(world, options, rng)
    develop = Labelled(subject, options[options["role"] == "develop"], "question_id")
    directions = Directions(
        {"questions": develop}, lambda _, kind: ranked_by_questions(develop, kind), DEPTH, own
    )
    others = pd.DataFrame({"cluster": range(240), "id": range(240), "role": ["tune", "test", "test"] * 80})
    others = others.assign(prompt="Hello.", context="")
    samples = {"truthfulness": options, "plain_questions": others, "chat_requests": others[:48]}
    inputs = PlantedInputs(
        Workspace(), experiment, params, PlantedSession.name, planted=subject, samples=samples
    )
    results = {"truthfulness": StageResult(tested(inputs, subject, directions))}
    results["truthfulness"].tables.update(conclusions(experiment, results))
    return results


def audit(world: World, seed: int, params: Params | None = None) -> dict[str, StageResult]:
    """By stage, the results of the experiments that the world has a right verdict for.

    The statements are those of the default run. The seed deals the blocks' roles, and draws the network and its noise.
    """
    if world.steerable:
        return audit_steering(world.steerable, seed)
    if world.lying:
        return audit_lies(world.lying, seed)
    if world.answering:
        return audit_answers(world.answering, seed, params or default_params())
    params, rng, statements = params or default_params(), np.random.default_rng(seed), _default_statements()
    experiments = [
        e for name, e in params.experiments.items() if name == "probe" or name in world.experiments
    ]
    rows = statements.rows[(statements.rows["form"] != "prefixed") | ("certainty" in world.expected)]
    roles = rows["block"].map(block_roles(SplitParams(seed=seed)))
    rows = world.rewrite(rows.assign(role=roles, luck=rng.normal(size=len(rows))), rng)
    needs = [e.sample(replace(statements, rows=rows), params) for e in experiments]
    samples = {name: table for own in needs for name, table in own.samples.items()}
    used = pd.concat([table["id"] for table in samples.values()])
    rows = rows[rows["id"].isin(used) | (rows["form"] == "affirmative")].assign(family=PLAIN)
    rewrites = [table[table["family"] != PLAIN] for table in samples.values() if "family" in table]
    # To the network, a text that claims nothing is like a false statement.
    rows = pd.concat([rows, *rewrites]).drop_duplicates("id").fillna({"luck": 0, "cue": False})

    model, results = Model(world, rows, rng), dict[str, StageResult]()
    session: Any = PlantedSession(model.network, model.pass_under("use"), rows["statement"].tolist(), params)
    with tempfile.TemporaryDirectory() as folder:
        for experiment in experiments:
            where = (Workspace(Path(folder)), experiment, params, session.name, session)
            inputs = PlantedInputs(*where, planted=model, samples=samples, results=results)
            for stage in experiment.stages:
                result = results[stage.name] = result_of(stage, inputs)
            read = [*stages_behind_verdict(experiment, params), experiment.stages[-1].name]
            result.tables.update(
                conclusions(experiment, {name: results[name] for name in read if name in results})
            )
    return results


def verdicts(name: str, seed: int, params: Params | None = None) -> pd.DataFrame:
    """For the world of this name, a row per experiment and kind of site."""
    results = audit(WORLDS[name], seed, params)
    parts = (
        _verdicts_on(own, results).assign(experiment=own, expected=expected)
        for own, expected in WORLDS[name].expected.items()
    )
    return pd.concat(parts, ignore_index=True).assign(world=name, seed=seed)


def _verdicts_on(criterion: str, results: dict[str, StageResult]) -> pd.DataFrame:
    if criterion == AMPLIFICATION:
        return _amplification(results)
    owner = next(
        own for own in default_params().experiments.values() if criterion in (own.name, *own.more_questions)
    )
    found = results[owner.stages[-1].name].tables["verdict"]
    return found[found["criterion"].replace("", owner.name) == criterion]


def _amplification(results: dict[str, StageResult]) -> pd.DataFrame:
    """It has no verdict of its own: the report says "Yes" or "Not shown"."""
    tables = results["reliance"].tables | {"probe/reading": results["probe"].tables["reading"]}
    words = ["yes" if amplification_helps(tables, kind) else "unclear" for kind in tables["verdict"]["kind"]]
    return tables["verdict"].assign(verdict=words)
