"""Every row of the user's files as they wrote it, with the statement that it became."""

from collections.abc import Mapping, Sequence

import pandas as pd

from beliefscope.corpus.hashes import contextual, statement_key
from beliefscope.corpus.splits import statement_block
from beliefscope.corpus.statements.merging import Claim
from beliefscope.params.corpus import SplitParams

COLUMNS = {
    "dataset": str,
    "row": "int64",
    "statement": str,
    "label": "int64",
    "id": str,
    "group": str,
    "block": "int64",
    "conflicting": bool,  # dropped from the corpus, because another row contradicts its label
}


def own_rows_table(
    rows: Sequence[tuple[int, Claim]], kept: pd.DataFrame, group_of: Mapping[str, str], splits: SplitParams
) -> pd.DataFrame:
    """`kept` holds the affirmative statements before any cap. Duplicates share the id of the one that was kept."""
    plain = kept[~kept["verbatim"]]
    ids = {contextual(statement_key(row.statement), row.context): row.id for row in plain.itertuples()}
    records = [
        {
            "dataset": claim.datasets[0],
            "row": number,
            "statement": claim.statement,
            "label": claim.label,
            "id": ids.get(claim.key, claim.id),
            "group": group_of[claim.group],
            "block": statement_block(claim, group_of[claim.group], splits),
            "conflicting": claim.key not in ids,
        }
        for number, claim in rows
    ]
    table = pd.DataFrame(records, columns=list(COLUMNS)).astype(COLUMNS)
    contexts = [claim.context for _, claim in rows]
    return table.assign(context=contexts) if any(contexts) else table
