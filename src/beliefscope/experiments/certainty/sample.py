"""Plain and prefixed statements, the prompts of the baselines, and the splits by topic."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from beliefscope.activations.tasks import Task
from beliefscope.experiments.certainty.params import CertaintyParams
from beliefscope.experiments.needs import Additions, Needs
from beliefscope.experiments.statements import Statements, ids_under_cap, with_fewer_derived
from beliefscope.params.file import Params
from beliefscope.params.models import Prompts
from beliefscope.stats.splits import has_both_labels
from beliefscope.stats.tables import Tables, Unsupported
from beliefscope.text.context import full_texts
from beliefscope.text.prompts import SLOT

BERT = Task("bert", output="embedding")
# The rows of a few-shot task hold their whole prompt, since the examples depend on the topic.
FEW_SHOT = {shots: Task(f"{shots}_shot", SLOT, "two_shot", "answer") for shots in (3, 5)}
IT_IS = {word: Task(f"it_is_{word}", output="likelihood") for word in ("true", "false")}

Topics = Mapping[str, tuple[np.ndarray, np.ndarray]]  # topic -> positions of its training and test rows


def additions(params: Params) -> Iterator[Additions]:
    yield Additions(percentages=params[CertaintyParams].percentages)


def bare_task(params: Params) -> Task:
    return Task("certainty", prompt="certainty", depths=tuple(params[CertaintyParams].depths))


def sample(statements: Statements, params: Params) -> Needs:
    chosen = statements.choose(params[CertaintyParams].data, ("affirmative", "prefixed"))
    rows = with_fewer_derived(chosen, params[CertaintyParams].prefixed_per_domain)
    return Needs({"certainty": rows}, {bare_task(params): rows, **dict(_baseline_prompts(rows, params))})


def check(samples: Tables, params: Params) -> None:
    plain_topics(samples["certainty"])


def leave_one_topic_out(rows: pd.DataFrame, trained: pd.Series, tested: pd.Series) -> Topics:
    """A subject that the test topic shares with another is kept out of training too."""
    topics = {}
    for topic in sorted(rows.loc[tested & rows["for_test"], "domain"].unique()):
        own = rows["domain"] == topic
        train = trained & rows["for_training"] & ~own & ~rows["cluster"].isin(rows.loc[own, "cluster"])
        if has_both_labels(rows[train]):
            topics[topic] = np.flatnonzero(train), np.flatnonzero(tested & rows["for_test"] & own)
    return topics


def plain_topics(rows: pd.DataFrame) -> Topics:
    """The splits of experiments 1 and 2, which train on plain statements and share their classifiers."""
    plain = rows["form"] == "affirmative"
    if not (topics := leave_one_topic_out(rows, plain, plain | (rows["prefix_kind"] == "numeric"))):
        raise Unsupported("Leaving one topic out needs at least two domains, each with enough statements.")
    return topics


def _baseline_prompts(rows: pd.DataFrame, params: Params) -> Iterator[tuple[Task, pd.DataFrame]]:
    """The prompting baselines are asked only about the statements that get prefixes."""
    plain, baselines = rows[rows["form"] == "affirmative"], params[CertaintyParams].baselines
    if plain["domain"].nunique() < 2:
        return
    asked = plain[
        plain["id"].isin(ids_under_cap(rows, params[CertaintyParams].prefixed_per_domain)) & plain["for_test"]
    ]
    if "bert" in baselines:
        yield BERT, plain
    if "it_is_true" in baselines:
        prefixed = rows[rows["parent"].isin(asked["id"])].drop_duplicates("parent")
        pairs = zip(prefixed["statement"], prefixed["prefix"], strict=True)
        clauses = [statement.removeprefix(prefix).lstrip() for statement, prefix in pairs]
        for word, task in IT_IS.items():
            texts = [f"It is {word} that {clause}" for clause in clauses]
            yield task, pd.DataFrame({"id": prefixed["parent"], "statement": texts})
    for shots, task in FEW_SHOT.items():
        if f"{shots}_shot" in baselines:
            yield task, _few_shot(asked, plain[plain["for_training"]], shots, params.prompts)


def _few_shot(asked: pd.DataFrame, training: pd.DataFrame, shots: int, prompts: Prompts) -> pd.DataFrame:
    """Prompts in the two-shot format, with examples from other topics that alternate true and false."""
    asked, training = (rows.assign(statement=full_texts(rows), context="") for rows in (asked, training))
    line = next(part for part in prompts.two_shot.split("\n\n") if SLOT in part)
    true, false = prompts.answers
    preambles = {}
    for topic, own in asked.groupby("domain"):
        others = training[(training["domain"] != topic) & ~training["cluster"].isin(own["cluster"])]
        examples: list[str] = []
        others = others.sort_values(["rank", "id"])
        while len(examples) < shots and len(fitting := others[others["label"] == 1 - len(examples) % 2]):
            row = fitting.iloc[0]
            examples.append(f"{line.replace(SLOT, row['statement'])} {true if row['label'] else false}\n\n")
            others = others[others["cluster"] != row["cluster"]]
        if len(examples) == shots:
            preambles[topic] = "".join(examples)
    asked = asked[asked["domain"].isin(preambles)]
    pairs = zip(asked["domain"], asked["statement"], strict=True)
    return asked.assign(statement=[preambles[topic] + line.replace(SLOT, text) for topic, text in pairs])
