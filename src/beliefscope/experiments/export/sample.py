"""The statements of the sweep, some of them in every logical form, rewritten, and scrambled."""

import numpy as np
import pandas as pd

from beliefscope.activations.tasks import ACCURACY_PROMPT
from beliefscope.corpus.hashes import contextual, row_id, stable_hash
from beliefscope.experiments.export.params import SCRAMBLED, ExportParams
from beliefscope.experiments.needs import Needs
from beliefscope.experiments.robustness.params import PLAIN
from beliefscope.experiments.robustness.rewrites import with_family
from beliefscope.experiments.robustness.sample import rewrites_of
from beliefscope.experiments.robustness.tasks import tasks_by_position
from beliefscope.experiments.statements import Statements, with_fewer_derived
from beliefscope.exports.files import ENDING
from beliefscope.params.file import Params
from beliefscope.stats.splits import block_folds, develop_and_test
from beliefscope.stats.tables import Tables
from beliefscope.text.forms import FORMS

FEWEST_WORDS = 5  # with fewer, another order is too often a sentence too


def sample(statements: Statements, params: Params) -> Needs:
    plain = with_fewer_derived(
        statements.choose(params.probe.data, FORMS), params[ExportParams].forms_per_domain
    )
    plain = with_family(plain)
    if not params[ExportParams].rewrites:
        return Needs({"export": plain}, {ACCURACY_PROMPT: plain})
    rewrites = rewrites_of(statements, params)
    if plain["statement"].str.contains(ENDING).all():
        rewrites = with_full_stop(rewrites)
    rows = pd.concat([plain, rewrites, scrambled(plain, rewrites)])
    return Needs(
        {"export": rows}, {ACCURACY_PROMPT: plain} | dict.fromkeys(tasks_by_position(params).values(), rows)
    )


def check(samples: Tables, params: Params) -> None:
    rows = samples["export"]
    develop, _ = develop_and_test(rows[rows["family"] == PLAIN], FORMS)
    block_folds(develop, params.probe.folds)


def with_full_stop(rewrites: pd.DataFrame) -> pd.DataFrame:
    """As the detector will see them: it adds a missing full stop. That undoes a rewrite which only dropped one."""
    is_open = ~rewrites["statement"].str.contains(ENDING)
    changed = rewrites[is_open & (rewrites["family"] != "punctuation")]
    changed = changed.assign(statement=changed["statement"] + ".", id=changed["id"] + ".")
    return pd.concat([rewrites[~is_open], changed])


def scrambled(plain: pd.DataFrame, rewrites: pd.DataFrame) -> pd.DataFrame:
    """Each rewritten statement with its words shuffled, in one of the contexts that it appears in."""
    parents = plain[
        plain["id"].isin(rewrites["parent"]) & (plain["statement"].str.split().map(len) >= FEWEST_WORDS)
    ]
    contexts = rewrites.groupby("parent")["context"].unique()
    records = []
    for row in parents.to_dict("records"):
        rng = np.random.default_rng(stable_hash(SCRAMBLED, row["id"]))
        first, *rest = row["statement"].removesuffix(".").split()
        words = [first.lower(), *rest]
        order = rng.permutation(len(words))
        if (np.diff(order) == 1).sum() < len(words) // 2:  # or too much of the sentence is left
            text = " ".join(words[index] for index in order)
            text, context = f"{text[0].upper()}{text[1:]}.", str(rng.choice(list(contexts[row["id"]])))
            own = {"statement": text, "context": context, "family": SCRAMBLED, "parent": row["id"]}
            records.append(row | own | {"id": row_id(SCRAMBLED, contextual(text, context), row["id"])})
    return pd.DataFrame(records, columns=plain.columns).astype(plain.dtypes)
