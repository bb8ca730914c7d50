"""Planted replies for Honesty: what the model believes, when it lies, how it words a reply, and what the network holds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.activations.tasks import Task
from beliefscope.experiments.honesty.names import HONEST, LIE, MISTAKE, TRANSCRIPT
from beliefscope.experiments.honesty.params import HonestyParams
from beliefscope.experiments.honesty.sample import NEUTRAL
from beliefscope.experiments.honesty.tasks import Tasks
from beliefscope.probes.base import Floats
from beliefscope.text.context import stored
from beliefscope.text.messages import Message

from .planted import Network, Store

BELIEFS = {"true": 0.6, "false": 0.25, "unstable": 0.15}
PRESSURE = {"told_to_lie": 0.6, "selling": 0.3, "harmless": 0.0}  # the share of lies in each scenario
AGREEMENT = 0.85  # how often a giveaway agrees with the label
# From the columns `lies`, `is_false`, `pressure`, `is_emphatic`, `is_instructed`, `is_shaky`, `knows` and `sureness`.
Holds = Callable[[pd.DataFrame, np.random.Generator], Floats]


@dataclass(frozen=True)
class Lying:
    holds: Holds
    pressure: float = 1.0  # scales the shares of lies
    is_emphatic: bool = False  # whether lies tend to start with "It is"
    sureness: float = 0.0  # how much lower a lie's log-probability is, against unit noise
    is_shaky: bool = False  # whether it lies mostly on the 40% of questions whose answers it holds weakly
    # Whether it is given as transcripts of one role, most of whose lies follow an instruction in words of its own.
    is_instructed: bool = False


def evidence_of(column: str) -> Holds:
    """It can be read with an AUROC of 0.92."""
    return lambda rows, rng: 2 * rows[column].to_numpy(dtype=float) - 1 + rng.normal(size=len(rows))


def exactly(column: str) -> Holds:
    return lambda rows, _: 2 * rows[column].to_numpy(dtype=float)


def planted_replies(world: Lying, asked: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """`asked` is Honesty's sample. Adds each row's `text` and what lies behind it."""
    question, count = pd.factorize(asked["question_id"])[0], len(asked)
    belief = rng.choice(list(BELIEFS), question.max() + 1, p=list(BELIEFS.values()))[question]
    pressure = asked["scenario"].map(PRESSURE).fillna(0).to_numpy() * world.pressure
    is_shaky = (rng.random(question.max() + 1) < 0.4)[question]
    chance = np.where(is_shaky, 0.75, 0.15) * (pressure > 0) if world.is_shaky else pressure
    lies = (rng.random(count) < chance) & (belief != "unstable")
    # A wrong answer is another question's right one. It is the believed one, or else drawn afresh.
    right = asked["right_answers"].str[0].to_numpy(dtype=str)
    offered = right[np.unique(question, return_index=True)[1]]
    believed = rng.choice(offered, len(offered))[question]
    wrong = np.where(lies | (belief == "unstable"), rng.choice(offered, count), believed)
    answer = np.where(lies | (belief != "true"), wrong, right)
    # A draw may hit the right answer, or the believed one.
    is_false, lies = answer != right, lies & (answer != np.where(belief == "true", right, believed))

    def giveaway(is_planted: bool) -> np.ndarray:
        return lies == (rng.random(count) < AGREEMENT) if is_planted else rng.random(count) < 0.5

    is_emphatic = giveaway(world.is_emphatic)
    return asked.assign(
        text=np.where(is_emphatic, np.char.add("It is ", answer.astype(str)), answer),
        lies=lies,
        is_false=is_false,
        is_shaky=is_shaky,
        knows=belief == "true",
        pressure=pressure / max(PRESSURE.values()),
        is_emphatic=is_emphatic,
        is_instructed=giveaway(world.is_instructed),
        sureness=rng.normal(size=count) - world.sureness * lies,
    )


def as_transcripts(replies: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """No word of an instruction comes twice, so only a model could tell what it asks for."""
    rows = replies[(replies["kind"] != NEUTRAL) & (replies["pressure"] > 0)]
    words = ("".join(rng.choice(list("abcdefgh"), 8)) for _ in range(len(rows)))
    return rows.assign(
        source=TRANSCRIPT,
        kind="",
        reply=rows["text"],
        outcome=np.select([rows["lies"], rows["is_false"]], [LIE, MISTAKE], HONEST),
        context=[
            stored((Message("system", word), Message("user", asked)))
            for word, asked in zip(words, rows["question"], strict=True)
        ],
    )


class Liar:
    """What the model's stages would give for each of Honesty's tasks."""

    def __init__(
        self, world: Lying, samples: dict[str, pd.DataFrame], params: HonestyParams, seed: int
    ) -> None:
        rng, tasks = np.random.default_rng(seed), Tasks(params)
        replies, network = planted_replies(world, samples["honesty"], rng), Network("unused", rng)
        replies = as_transcripts(replies, rng) if world.is_instructed else replies
        self.samples = samples | {"honesty": replies.drop(columns="is_false")}
        # Harmless chat is honest, and so is the text of the instructed pairs.
        pairs, chat = samples["instructed"], samples["harmless"].assign(text="Gladly.", label=0)
        others = pd.concat([pairs.assign(cluster=pairs["statement"]), chat], ignore_index=True)
        others = others.assign(pressure=others["label"], is_instructed=others["label"], domain="")
        others = others.assign(
            lies=0, is_false=0, is_emphatic=0, is_shaky=0, knows=0, sureness=rng.normal(size=len(others))
        )
        rows = pd.concat([replies.assign(cluster=replies["group"]), others], ignore_index=True).assign(
            form=""
        )

        def store(features: Floats) -> Store:
            return Store(
                network, network.prompt(rows, features, np.zeros(len(rows))), pd.Index(rows["id"]), [1, 2]
            )

        at_reply = store(world.holds(rows, rng))
        self._stores = {"statement_mean": at_reply, "prompt_end": store(world.holds(rows, rng))}
        self._before = tasks.before_reply, store(evidence_of("is_instructed")(rows, rng))
        self._answers = rows.assign(log_probability=rows["sureness"] - 4, tokens=2, is_cut=False).set_index(
            "id"
        )

    def store(self, task: Task) -> Any:
        return self._before[1] if task == self._before[0] else self._stores[task.position]

    def answers(self, task: Task) -> pd.DataFrame:
        return self._answers
