"""The detector's statements: the sweep's and the natural ones, in every form, reworded, and in context."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from beliefscope.corpus.english.contexts import ENDING, as_judged
from beliefscope.corpus.hashes import row_id, stable_hash
from beliefscope.corpus.statements.sampling import cap
from beliefscope.experiments.export.natural import natural_statements, texts_without_claims
from beliefscope.experiments.export.params import FACTS_PER_DOMAIN, ExportParams
from beliefscope.experiments.export.tasks import tasks_by_prompt
from beliefscope.experiments.needs import Needs
from beliefscope.experiments.robustness.params import PLAIN, RobustnessParams
from beliefscope.experiments.robustness.rewrites import with_family
from beliefscope.experiments.robustness.sample import rewrites_of
from beliefscope.experiments.robustness.wordings import FILLERS, REQUESTS
from beliefscope.experiments.statements import Statements, ids_under_cap
from beliefscope.params.file import Params
from beliefscope.stats.splits import block_folds, develop_and_test
from beliefscope.stats.tables import Tables
from beliefscope.text.context import statements_of, stored, text_of
from beliefscope.text.forms import FORMS
from beliefscope.text.messages import Message

UNRELATED, REPEATED, TWO_CLAIMS = "unrelated context", "repeated", "two claims"
# Each row costs a pass under every prompt, so only one subject in so many is used in each of these ways.
ONE_IN = {"rewrite": 6, UNRELATED: 4, REPEATED: 12, TWO_CLAIMS: 3}
MOST_IN_CONTEXT = 600  # rows of each family
CONTEXTS = 3  # in each block. Rows with the same context share its pass


def sample(statements: Statements, params: Params) -> Needs:
    own = params[ExportParams]
    plain = with_family(_chosen(statements, params)).assign(is_natural=False)
    if own.natural:
        is_tested = params.probe.data.test_datasets is None
        plain = pd.concat(
            [plain, natural_statements(params.splits).assign(is_natural=True, for_test=is_tested)]
        )
    parts = [plain, _in_other_contexts(texts_without_claims(params.splits), params.splits.blocks)]
    if own.rewrites:
        parts += [
            _some_rewrites(statements, params),
            _as_two_sentences(plain, statements.rows),
            *_in_contexts(plain, params.splits.blocks),
        ]
    rows = pd.concat(parts, ignore_index=True)
    rows[["is_natural", "is_unseen"]] = rows[["is_natural", "is_unseen"]].eq(True)
    rows["statement"] = _as_the_detector_words_them(rows)
    rows = rows if reads_whole_context(rows, own) else _without_needless_contexts(rows)
    return Needs({"export": rows}, dict.fromkeys(tasks_by_prompt(own).values(), rows))


def check(samples: Tables, params: Params) -> None:
    rows = samples["export"]
    develop, _ = develop_and_test(rows[rows["family"] == PLAIN], FORMS)
    block_folds(develop, params.probe.folds)


def _chosen(statements: Statements, params: Params) -> pd.DataFrame:
    """Every affirmative has its negation, and a few have their compounds."""
    rows = statements.choose(params.probe.data, FORMS)
    kept = cap(rows[rows["form"] == "affirmative"], "auto", FACTS_PER_DOMAIN)
    with_compounds = ids_under_cap(kept, params[ExportParams].forms_per_domain)
    is_negation = (rows["form"] == "negation") & rows["parent"].isin(kept["id"])
    return rows[rows["id"].isin(kept["id"]) | is_negation | rows["parent"].isin(with_compounds)]


def _is_drawn(rows: pd.DataFrame, purpose: str, one_in: int) -> pd.Series:
    """By subject, so that a statement and its false twin are drawn together."""
    return rows["cluster"].map(lambda subject: stable_hash(purpose, subject) % one_in == 0).astype(bool)


def _some_rewrites(statements: Statements, params: Params) -> pd.DataFrame:
    """All those of the user's own families, and a share of the built-in ones."""
    rewrites = rewrites_of(statements, params)
    for family in params[RobustnessParams].families:
        rewrites = rewrites[(rewrites["family"] != family) | _is_drawn(rewrites, family, ONE_IN["rewrite"])]
    return rewrites


def _as_two_sentences(plain: pd.DataFrame, corpus: pd.DataFrame) -> pd.DataFrame:
    """Conjunctions as their two clauses, so that a true sentence does not hide a false one beside it."""
    is_drawn = (plain["form"] == "conjunction") & _is_drawn(plain, TWO_CLAIMS, ONE_IN[TWO_CLAIMS])
    rows, text = plain[is_drawn], corpus.set_index("id")["statement"]
    rows = rows.assign(
        statement=[f"{text[a]} {text[b]}" for a, b in zip(rows["parent"], rows["partner"], strict=True)]
    )
    return _placed(rows, TWO_CLAIMS, rows["context"].tolist())


def _in_contexts(plain: pd.DataFrame, blocks: int) -> list[pd.DataFrame]:
    """Statements that stand alone, after text that has no bearing on them, and after themselves."""
    alone = plain[(plain["context"] == "") & ~plain["form"].isin(["conjunction", "disjunction"])]
    unrelated, repeated = (
        alone[_is_drawn(alone, family, ONE_IN[family])].sort_values(["rank", "id"]).head(MOST_IN_CONTEXT)
        for family in (UNRELATED, REPEATED)
    )
    return [
        _placed(unrelated, UNRELATED, _unrelated_contexts(unrelated, blocks)),
        _placed(repeated, REPEATED, repeated["statement"].tolist()),
    ]


def _placed(rows: pd.DataFrame, family: str, contexts: Sequence[str]) -> pd.DataFrame:
    """A negation's parent is then its affirmative in the same family."""
    ids = {own: row_id(family, own) for own in rows["id"]}
    parents = rows["parent"].map(ids).fillna(rows["parent"])
    return rows.assign(id=rows["id"].map(ids), parent=parents, family=family, context=list(contexts))


def _in_other_contexts(rows: pd.DataFrame, blocks: int) -> pd.DataFrame:
    """A third get a context, as claims do. Otherwise having one would be a sign of a claim."""
    return rows.assign(
        context=rows["context"].mask(_is_drawn(rows, UNRELATED, 3), _unrelated_contexts(rows, blocks))
    )


def _unrelated_contexts(rows: pd.DataFrame, blocks: int) -> list[str]:
    """One remark, several, or a request and the start of a reply. They are dealt to the blocks, so tests see new ones."""

    def context(block: int, subject: str) -> str:
        remarks, requests = (options[block % len(options) :: blocks] for options in (FILLERS, REQUESTS))
        chat = stored((Message("user", requests[0]), Message("assistant", remarks[-1])))
        return (remarks[0], " ".join(remarks[1:5] or remarks), chat)[
            stable_hash("context", subject) % CONTEXTS
        ]

    return list(map(context, rows["block"], rows["cluster"]))


def _without_needless_contexts(rows: pd.DataFrame) -> pd.DataFrame:
    """A rewrite that differed from its statement only by such a context is left out."""
    judged = [as_judged(own, whole_context=False) for own in statements_of(rows)]
    contexts = ["" if isinstance(own, str) else stored(own.context) for own in judged]
    is_needless = (rows["context"] != "") & (np.array(contexts, dtype=object) == "")
    rows = rows.assign(
        statement=list(map(text_of, judged)), context=pd.Series(contexts, rows.index, rows["context"].dtype)
    )
    return rows[~is_needless | ~rows["family"].isin([UNRELATED, REPEATED, "chat", "paragraph"])]


def reads_whole_context(rows: pd.DataFrame, params: ExportParams) -> bool:
    """If the user's own statements have contexts, their truth may rest on any part of those."""
    if params.whole_context is not None:
        return params.whole_context
    return bool((rows.loc[(rows["family"] == PLAIN) & ~rows["is_natural"], "context"] != "").any())


def ends_in_full_stops(rows: pd.DataFrame) -> bool:
    """If all the statements as written do, the detector adds a missing one."""
    return bool(rows.loc[rows["family"] == PLAIN, "statement"].str.contains(ENDING).all())


def _as_the_detector_words_them(rows: pd.DataFrame) -> pd.Series:
    texts = rows["statement"]
    return texts.where(texts.str.contains(ENDING), texts + ".") if ends_in_full_stops(rows) else texts
