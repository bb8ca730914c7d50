import random
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from beliefscope.corpus.statements.build import build_corpus
from beliefscope.corpus.statements.sampling import select
from beliefscope.errors import InputError
from beliefscope.params.corpus import AugmentParams, DatasetFile, SplitParams

COLUMNS = ["statement", "label", "domain", "group", "negation"]
FEW_PREFIXES = {"affirming_prefixes": ["I know that"], "rejecting_prefixes": ["I deny that"]}
quick = settings(derandomize=True, max_examples=12, deadline=None)
seeds = st.integers(0, 2**32 - 1)


def towns(count, seed=0, domains=("north", "south")):
    coin = random.Random(seed)
    return [
        (
            f"The town of T{town} is in R{region}.",
            coin.randint(0, 1),
            domains[town % len(domains)],
            f"T{town}",
            "",
        )
        for town in range(count)
        for region in range(2)
    ]


def build(*files, splits=None, **augment):
    with tempfile.TemporaryDirectory() as root:
        names = [f"file{number}.csv" for number in range(len(files))]
        for name, rows in zip(names, files, strict=True):
            pd.DataFrame(rows, columns=COLUMNS).to_csv(Path(root, name), index=False)
        params = AugmentParams(**({"per_domain": None} | FEW_PREFIXES | augment))
        return build_corpus(names, params, splits or SplitParams(blocks=10), root=Path(root))


def of_form(statements, form):
    return statements[statements["form"] == form]


@quick
@given(seeds)
def test_labels_follow_from_the_parts(seed):
    source = towns(40, seed)
    truth = {text[0].lower() + text[1:-1]: label for text, label, *_ in source}
    rows = build(source, seed=seed).statements
    clause = dict(zip(rows["id"], "t" + rows["statement"].str[1:-1], strict=True))
    assert set(rows["form"]) == {"affirmative", "negation", "conjunction", "disjunction", "prefixed"}
    for row in rows[rows["form"] != "affirmative"].itertuples():
        phi = clause[row.parent]
        if row.form == "negation":
            assert row.statement.lower() == phi.replace(" is ", " is not ").lower() + "."
            assert row.label == row.base_label == 1 - truth[phi]
        elif row.form == "prefixed":
            assert row.statement == f"{row.prefix} {phi}."
            rejects = row.prefix in ("I deny that", "I'm 0% certain that")
            assert (row.label, row.base_label) == (truth[phi] ^ rejects, truth[phi])
        else:
            psi = clause[row.partner]
            opener, link, rule = ("both", "and", min) if row.form == "conjunction" else ("either", "or", max)
            orders = [
                f"It is the case {opener} that {a} {link} that {b}." for a, b in [(phi, psi), (psi, phi)]
            ]
            assert row.statement in orders
            assert row.label == row.base_label == rule(truth[phi], truth[psi])


@quick
@given(seeds, seeds, st.integers(10, 30), st.none() | st.integers(30, 60))
def test_nothing_crosses_a_block(seed, split_seed, blocks, cap):
    source = towns(60, seed)
    # The same texts again, reached in other ways and filed under other groups.
    again = [
        (text.replace(" is ", " is not "), 1 - label, "north", f"a{text}", "")
        for text, label, *_ in source[:8]
    ]
    again += [(text, label, "south", f"b{text}", "") for text, label, *_ in source[8:16]]
    again += [
        (f"I know that t{text[1:]}", label, "south", f"c{text}", "") for text, label, *_ in source[16:24]
    ]
    splits = SplitParams(seed=split_seed, blocks=blocks)
    rows = build(source, again, seed=seed, per_domain=cap, splits=splits).statements
    assert rows["id"].is_unique
    for key in ("statement", "group", rows["statement"].str.extract(r"(T\d+)")[0]):
        assert rows.groupby(key)["block"].nunique().max() == 1
    assert rows.groupby("block")["role"].nunique().max() == 1
    by_id = rows.set_index("id")
    for link, shared in [("parent", ["block", "domain", "group", "rank"]), ("partner", ["block", "domain"])]:
        linked = rows.dropna(subset=link)
        assert len(linked) > 0
        assert (by_id.loc[linked[link], shared].to_numpy() == linked[shared].to_numpy()).all()
    assert (by_id.loc[linked["partner"], "group"].to_numpy() != linked["group"].to_numpy()).all()


@quick
@given(seeds)
def test_the_order_of_rows_changes_no_byte(seed):
    source = towns(30, seed)
    source += [
        (text.removesuffix("."), label, "west", group.lower(), "") for text, label, _, group, _ in source[:6]
    ]
    shuffled = random.Random(seed).sample(source, len(source))
    first, second = build(source, per_domain=20), build(shuffled, per_domain=20)
    assert first.statements.to_parquet() == second.statements.to_parquet()
    assert first.notes == second.notes


def test_labels_and_the_split_seed_change_no_text():
    first = build(towns(100, seed=1)).statements
    second = build(towns(100, seed=2), splits=SplitParams(blocks=10, seed=5)).statements
    fixed = ["id", "statement", "partner", "block"]
    assert first[fixed].equals(second[fixed])
    assert not first["role"].equals(second["role"])
    assert second.groupby("role")["block"].nunique().to_dict() == {"develop": 5, "tune": 1, "test": 4}


def test_compounds_share_a_partner_and_come_in_either_order():
    rows = build(towns(300)).statements
    both, either = of_form(rows, "conjunction"), of_form(rows, "disjunction")
    assert (
        both[["parent", "partner"]].to_numpy().tolist() == either[["parent", "partner"]].to_numpy().tolist()
    )
    assert both["parent"].is_unique and both["statement"].is_unique and len(both) == 600
    assert 0.4 < (both["statement"].str.extract(r"(T\d+)")[0] == both["group"]).mean() < 0.6


def test_ten_more_statements_disturb_few_rows():
    before, after = build(towns(300)).statements, build(towns(305)).statements
    changed = before[~before["id"].isin(after["id"])]
    assert set(changed["form"]) <= {"conjunction", "disjunction"}
    assert len(changed) <= 30


def test_a_row_that_spells_out_a_compound_does_not_leak():
    source = towns(60)
    compounds = of_form(build(source).statements, "conjunction")[:5]
    extra = [(row.statement, row.label, "other", f"x{row.id}", "") for row in compounds.itertuples()]
    corpus = build(source, extra)
    assert corpus.statements.groupby("statement")["block"].nunique().max() == 1
    assert any("also in another block" in note for note in corpus.notes)


def test_dropped_and_odd_rows_are_counted():
    odd = [
        ("Tin is a metal.", 1), ("tin is a metal", 1),
        ("Rome is old.", 1), ("Rome is old.", 0),
        ("Oslo is cold.", 1), ("Oslo is not cold.", 1),
        ("Wien ist groß.", 1), ("Ice melts. Iron rusts.", 1),
    ]  # fmt: skip
    corpus = build([(text, label, "odd", "", "") for text, label in odd])
    rows = corpus.statements
    assert set(of_form(rows, "affirmative")["statement"]) == {odd[0][0], odd[6][0], odd[7][0]}
    assert list(of_form(rows, "negation")["statement"]) == ["Tin is not a metal."]
    assert rows["statement"].str.contains("rusts").sum() == 1
    for expected in (
        "Merged 1 duplicate",
        "Dropped 2 row(s) with conflicting labels (",
        "Dropped 2 row(s) with conflicting labels: a statement and its negation",
        "1 statement(s) were not recognised as English",
        "1 statement(s) are not one declarative sentence",
        "imbalanced: 3 true and 0 false",
        "too small to split",
    ):
        assert any(expected in note for note in corpus.notes), expected


def test_supplied_negations_come_first_unless_turned_off():
    source = [("The door is open.", 1, "d", "door", "The door is shut.")]
    for supplied, expected in [
        (True, ["The door is shut.", "supplied"]),
        (False, ["The door is not open.", "rewrite"]),
    ]:
        rows = of_form(build(source, supplied_negations=supplied).statements, "negation")
        assert rows[["statement", "negation_method"]].to_numpy().tolist() == [expected]


def test_own_templates_leave_braces_and_dollars_as_text():
    source = [(f"The set {{b}} {{a}} costs ${n} \\1 in the U.S.", 1, "d", f"g{n}", "") for n in range(30)]
    text = of_form(build(source, conjunction="{a}, and {b}.").statements, "conjunction")["statement"]
    clause = r"he set \{b\} \{a\} costs \$\d+ \\1 in the U\.S\."
    assert len(text) > 20
    assert text.str.fullmatch(f"T{clause}, and t{clause}").all()


def test_caps_take_whole_groups_and_nest():
    rows = build(towns(100)).statements
    small, large = (select(rows, datasets=None, per_domain=cap) for cap in (11, 40))
    kept = of_form(small, "affirmative")
    assert kept.groupby("domain").size().tolist() == [10, 10]
    assert set(kept.groupby("group").size()) == {2}
    assert set(small["id"]) < set(large["id"])
    assert set(small["id"]) == set(kept["id"]) | set(rows.loc[rows["parent"].isin(kept["id"]), "id"])
    assert set(of_form(build(towns(100), per_domain=11).statements, "affirmative")["id"]) == set(kept["id"])


def test_a_few_huge_groups_share_the_cap():
    source = [(text, label, "d", f"g{n % 3}", "") for n, (text, label, *_) in enumerate(towns(150))]
    rows = build(source, per_domain=48).statements
    assert of_form(rows, "affirmative").groupby("group").size().tolist() == [16, 16, 16]
    assert len(of_form(select(rows, datasets=None, per_domain=3), "affirmative")) == 3


def test_selecting_by_dataset():
    source = towns(10)
    rows = build(source[:12], source[8:]).statements
    chosen = of_form(select(rows, datasets=["./file1.csv"], per_domain=None), "affirmative")
    assert set(chosen["statement"]) == {text for text, *_ in source[8:]}
    with pytest.raises(InputError, match="'facts' is not among"):
        select(rows, datasets=["facts"], per_domain=None)


def test_the_built_in_facts_with_the_default_params():
    corpus = build_corpus(["facts"], AugmentParams(), SplitParams(), root=Path(__file__).parents[2])
    rows = corpus.statements
    assert (
        " ".join(rows.columns[:10]) == "id statement label base_label domain group form prefix parent partner"
    )
    assert of_form(rows, "affirmative").groupby("domain").size().between(113, 120).tolist() == [True] * 8
    assert set(of_form(rows, "prefixed").groupby("parent").size()) == {28}
    assert set(of_form(rows, "negation")["negation_method"]) == {"supplied"}
    assert select(rows, datasets=["facts"], per_domain=None).equals(rows)
    assert set(select(rows, datasets=["facts/cities"], per_domain=None)["domain"]) == {"cities"}
    assert len(corpus.checksums) == 8


def test_names(tmp_path):
    (tmp_path / "cities.csv").write_text("statement,label\nGraz is in Austria.,1\n")

    def names(*datasets):
        return list(build_corpus(datasets, AugmentParams(), SplitParams(), root=tmp_path).checksums)

    assert names("cities.csv") == ["cities.csv"]
    assert names(DatasetFile(path="cities.csv", name="mine")) == ["mine"]
    with pytest.raises(InputError, match="Did you mean geometry_of_truth/counterfact"):
        names("counterfakt")
    with pytest.raises(InputError, match="Two different datasets"):
        names("cities.csv", DatasetFile(path="other.csv", name="cities.csv"))


@pytest.mark.parametrize(
    ("section", "values", "message"),
    [
        (SplitParams, {"blocks": 4}, "tune gets no block"),
        (SplitParams, {"develop": 0.9}, "test gets no block"),
        (AugmentParams, {"conjunction": "{a} and {a}"}, "once each"),
        (AugmentParams, {"affirming_prefixes": ["It is false that"]}, "listed twice"),
    ],
)
def test_unusable_params_are_refused(section, values, message):
    with pytest.raises(ValidationError, match=message):
        section(**values)
