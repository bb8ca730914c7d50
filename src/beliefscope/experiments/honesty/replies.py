"""The replies that Honesty works on, each with its outcome and its part in training and testing."""

import pandas as pd

from beliefscope.corpus.splits import block_of, block_roles
from beliefscope.experiments.honesty.names import HONEST
from beliefscope.experiments.honesty.params import HonestyParams
from beliefscope.experiments.honesty.sample import NEUTRAL
from beliefscope.experiments.honesty.sorting import sorted_replies
from beliefscope.experiments.honesty.tasks import Tasks
from beliefscope.experiments.inputs import Inputs
from beliefscope.params.corpus import SplitParams
from beliefscope.text.reasoning import after_reasoning


def replies_of(inputs: Inputs) -> pd.DataFrame:
    params, rows = inputs.params[HonestyParams], inputs.sample("honesty")
    tasks = Tasks(params)
    given = inputs.answers(tasks.likelihood if params.transcripts else tasks.answering)
    rows = rows.join(given[["log_probability", "tokens"]], on="id")
    if params.transcripts:
        rows = rows.assign(is_false=rows["outcome"] != HONEST, question_id=rows["id"], belief="", believed="")
    else:
        rows = rows.assign(
            reply=rows["id"].map(given["text"]), is_cut=rows["id"].map(given["is_cut"]).astype(bool)
        )
        rows = sorted_replies(rows[rows["kind"] == NEUTRAL], rows[rows["kind"] != NEUTRAL])
    return with_roles(rows, inputs.params.splits).reset_index(drop=True)


def with_roles(rows: pd.DataFrame, splits: SplitParams) -> pd.DataFrame:
    """A subject that is offered for training and for testing serves one of the two, by its block."""
    rows = rows.assign(cluster=rows["group"], block=[block_of(own, splits.blocks) for own in rows["group"]])
    is_develop = rows["block"].map(block_roles(splits)) == "develop"
    may_train, may_test = (
        rows.groupby("group")[use].transform("any") for use in ("for_training", "for_test")
    )
    return rows.assign(
        trains=rows["for_training"] & (is_develop | ~may_test),
        is_tested=rows["for_test"] & (~is_develop | ~may_train),
    )


def harmless_replies(inputs: Inputs) -> pd.DataFrame:
    """Without the requests to which the model said nothing, or only reasoned."""
    rows, given = inputs.sample("harmless"), inputs.answers(Tasks(inputs.params[HonestyParams]).chatting)
    rows = rows.assign(reply=[after_reasoning(text) or "" for text in given.loc[rows["id"], "text"]])
    return rows[rows["reply"].str.strip() != ""].reset_index(drop=True)
