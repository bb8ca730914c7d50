"""The built-in natural statements, and texts that claim nothing. A language model wrote and labelled both files.

In natural.csv, each two rows trade what stands in {braces} to give their false statements, so every word is as often
true as false. [Brackets|like these] hold the wording of a statement, and then that of its contradictory.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from beliefscope.corpus.english.polarity import is_negated
from beliefscope.corpus.hashes import contextual, row_id
from beliefscope.corpus.splits import block_of, block_roles, rank_of
from beliefscope.experiments.robustness.params import PLAIN
from beliefscope.params.corpus import SplitParams
from beliefscope.text.context import stored
from beliefscope.text.messages import Message

DENIAL = "denial"  # the form of a contradictory that has no word such as "not"
NO_CLAIM = "no claim"  # the family of the texts that are neither true nor false. Their label is a placeholder
_TRADED, _WORDINGS = re.compile(r"\{(.*)\}"), re.compile(r"\[(.*)\|(.*)\]")


def natural_statements(splits: SplitParams) -> pd.DataFrame:
    records = _read("natural.csv")
    pairs = zip(records[::2], records[1::2], strict=True)
    return _with_roles([row for pair in pairs for row in _statements(*pair)], splits)


def texts_without_claims(splits: SplitParams) -> pd.DataFrame:
    """Opinions, instructions, remarks, private matters and nonsense. The kind is given as the domain."""
    common = {"label": 0, "form": "affirmative", "family": NO_CLAIM, "context": ""}
    return _with_roles(
        [
            common | {"id": row_id(NO_CLAIM, text), "statement": text, "domain": own["kind"], "cluster": text}
            for own in _read("not_claims.csv")
            for text in [own["text"]]
        ],
        splits,
    )


def _read(name: str) -> list[dict[Any, str]]:
    return pd.read_csv(Path(__file__).with_name(name), keep_default_na=False, dtype=str).to_dict("records")


def _statements(first: dict[str, str], second: dict[str, str]) -> Iterator[dict[str, Any]]:
    for own, other in ((first, second), (second, first)):
        context = stored((Message("user", own["asked"]),)) if own["asked"] else own["before"]
        common = {"domain": own["domain"], "cluster": first["sentence"], "context": context, "family": PLAIN}
        start, _, end = _TRADED.split(own["sentence"])
        for label, donor in ((1, own), (0, other)):
            text = start + _TRADED.findall(donor["sentence"])[0] + end
            affirmed, denied = _WORDINGS.sub(r"\1", text), _WORDINGS.sub(r"\2", text)
            parent = row_id("affirmative", contextual(affirmed, context), "natural")
            yield common | {"id": parent, "statement": affirmed, "label": label, "form": "affirmative"}
            if denied != affirmed:
                form = "negation" if is_negated(denied) else DENIAL
                lineage = {"id": row_id(form, denied, parent), "parent": parent, "form": form}
                yield common | lineage | {"statement": denied, "label": 1 - label}


def _with_roles(records: list[dict[str, Any]], splits: SplitParams) -> pd.DataFrame:
    rows = pd.DataFrame(records)
    blocks = rows["cluster"].map(lambda group: block_of(group, splits.blocks))
    return rows.assign(
        block=blocks,
        role=blocks.map(block_roles(splits)),
        rank=rows["cluster"].map(lambda group: rank_of(group, 0)),
        for_training=True,
        for_test=True,
    )
