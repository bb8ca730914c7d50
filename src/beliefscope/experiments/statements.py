"""The corpus as experiments choose from it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from beliefscope.corpus.statements.sampling import cap, select
from beliefscope.params.common import Data
from beliefscope.params.corpus import LIKELY, Cap
from beliefscope.stats.splits import has_both_labels, in_role, require_both_labels, require_groups


@dataclass(frozen=True)
class Statements:
    rows: pd.DataFrame  # every true or false statement, in every form
    likely: pd.DataFrame  # the rows of the `likely` dataset, which are neither
    own_rows: pd.DataFrame  # every row of the user's files, kept or not
    prepared: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by name, the tables of `prepare`
    swept: Data = field(
        default_factory=Data
    )  # the sweep's data, on which every experiment's sites are chosen

    @classmethod
    def of(cls, statements: pd.DataFrame, own_rows: pd.DataFrame, **prepared: pd.DataFrame) -> Self:
        label = statements.set_index("id")["label"]
        rows = statements.assign(
            cluster=statements["group"],
            parent_label=statements["parent"].map(label).astype("Int8"),
            partner_label=statements["partner"].map(label).astype("Int8"),
        )
        is_likely = rows["datasets"].map(lambda names: LIKELY in names).astype(bool)
        return cls(rows[~is_likely], rows[is_likely], own_rows, prepared)

    def choose(
        self, data: Data | None = None, forms: Collection[str] = ("affirmative",), facts: int | None = None
    ) -> pd.DataFrame:
        """The statements of these forms that a `data` section names, marked `for_training` and `for_test`.

        `facts` is the cap on the built-in facts under `per_domain: auto`. A test row whose subjects no training row
        has `is_unseen`, and has the role test whatever its block.
        """
        rows = self.rows[self.rows["form"].isin(["affirmative", *forms])]
        if data is None or rows.empty:
            data = Data()

        def among(datasets: Sequence[str] | None, per_domain: Cap) -> pd.Series:
            return rows["id"].isin(select(rows, datasets=datasets, per_domain=per_domain, facts=facts)["id"])

        def trained(own: Data, per_domain: Cap) -> pd.Series:
            """Unless its datasets are named, training leaves out those that are for testing."""
            found = among(own.datasets, per_domain)
            if (
                own.datasets is None
                and own.test_datasets
                and (rest := found & ~among(own.test_datasets, None)).any()
            ):
                return rest
            return found

        train = trained(data, data.per_domain)
        test, is_unseen = train, pd.Series(False, rows.index)
        if data.test_datasets is not None:
            test, partner = (
                among(data.test_datasets, data.per_domain),
                rows["partner"].map(rows.set_index("id")["cluster"]),
            )
            chose_sites = trained(self.swept, None) & (rows["role"] == "develop")
            seen = {*rows.loc[train | chose_sites, "cluster"], *partner[train].dropna()}
            is_unseen = test & ~rows["cluster"].isin(seen) & ~partner.isin(seen)
        rows = rows.assign(
            for_training=train, for_test=test, is_unseen=is_unseen, role=rows["role"].mask(is_unseen, "test")
        )
        return rows[(train | test) & rows["form"].isin(forms)]


def ids_under_cap(rows: pd.DataFrame, per_domain: int | None) -> pd.Series:
    """The ids of the chosen affirmative statements that a smaller cap would keep."""
    chosen = rows[(rows["form"] == "affirmative") & (rows["for_training"] | rows["for_test"])]
    return cap(chosen, per_domain)["id"]


def with_fewer_derived(rows: pd.DataFrame, per_domain: int | None) -> pd.DataFrame:
    """All the affirmative statements, and the derived rows of only `per_domain` of them in each domain."""
    return rows[(rows["form"] == "affirmative") | rows["parent"].isin(ids_under_cap(rows, per_domain))]


def evenly_drawn(rows: pd.DataFrame, role: str, count: int) -> pd.DataFrame:
    """Up to `count` affirmative statements of a role, half of each label. Domains take turns, and so do their groups."""
    chosen = in_role(rows[rows["form"] == "affirmative"], role).sort_values(["rank", "id"])
    # Rank alone would favour the largest dataset: its cap leaves only the very lowest ranks.
    for within in (["domain", "rank"], ["domain"]):
        chosen = chosen.iloc[chosen.groupby(["label", *within]).cumcount().argsort(kind="stable")]
    chosen, least = chosen.groupby("label").head(count // 2), min(2, count // 2)
    if not has_both_labels(chosen, least):
        require_groups(rows, role)
    require_both_labels(chosen, f"the {role} blocks", least)
    return chosen
