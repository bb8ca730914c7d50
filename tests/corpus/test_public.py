import pandas as pd
import pytest

from beliefscope.corpus.files.catalogue import find_public, public_sets
from beliefscope.corpus.files.download import fetch
from beliefscope.corpus.hashes import group_key
from beliefscope.corpus.statements.build import build_corpus
from beliefscope.corpus.statements.sampling import select, sources
from beliefscope.errors import InputError
from beliefscope.params.corpus import POOLED, AugmentParams, SplitParams


def build(*datasets, **augment):
    params = {"per_domain": None, "affirming_prefixes": [], "rejecting_prefixes": []} | augment
    return build_corpus(datasets, AugmentParams(**params), SplitParams(), percentages=[])


@pytest.mark.parametrize(
    "name",
    [
        "capitals",
        "capitals_true_false.csv",
        "azaria_mitchell/capitals",
        "azaria_mitchell/capitals_true_false",
    ],
)
def test_spellings_of_a_name(name):
    assert [public.name for public in find_public(name)] == ["azaria_mitchell/capitals"]


def test_every_file_of_the_mirror_is_offered_and_intact(mirror):
    assert {public.file for public in public_sets()} == {
        f"{p.parent.name}/{p.name}" for p in mirror.glob("*/*.csv")
    }
    assert all(fetch(public) for public in public_sets())


@pytest.mark.parametrize("name", ["cities", "sp_en_trans"])
def test_published_negations_link_to_their_parents_and_match_ours(mirror, name):
    parents, published = (pd.read_csv(mirror / "geometry_of_truth" / f"{x}{name}.csv") for x in ("", "neg_"))
    expected = set(zip(parents["statement"], published["statement"], published["label"], strict=True))
    for supplied, methods, share in [(True, {"supplied"}, 1), (False, {"rewrite", "wrapper"}, 0.99)]:
        rows = build(name, f"neg_{name}", supplied_negations=supplied).statements
        pairs = rows.merge(rows[rows["form"] == "negation"], left_on="id", right_on="parent")
        found = set(zip(pairs["statement_x"], pairs["statement_y"], pairs["label_y"], strict=True))
        assert len(found) == len(expected)
        assert len(found & expected) >= share * len(expected)
        assert set(pairs["negation_method_y"]) <= methods


def test_published_compounds_are_kept_only_within_a_block(mirror):
    published = pd.read_csv(mirror / "geometry_of_truth" / "cities_cities_conj.csv")
    corpus = build("cities_cities_conj", published_compounds=True)
    kept = corpus.statements[corpus.statements["form"] == "conjunction"]
    assert 40 < len(kept) < 120
    assert len(kept.merge(published, on=["statement", "label"])) == len(kept)
    assert any(f"Kept {len(kept)} published compounds" in note for note in corpus.notes)


def test_companies_is_one_set_under_two_names(mirror):
    names = ["azaria_mitchell/companies", "geometry_of_truth/companies"]
    rows = build(*names).statements
    assert (rows["form"] == "affirmative").sum() == 1200
    assert rows["group"].nunique() == 200
    assert all(select(rows, datasets=[name], per_domain=None).equals(rows) for name in names)


def test_conflicts_are_dropped_and_counted(mirror):
    corpus = build("capitals")
    assert any(note.startswith("Dropped 28 row(s) with conflicting labels") for note in corpus.notes)


def test_likely_is_left_as_it_is(mirror):
    rows = build("likely", per_domain=200, affirming_prefixes=["I know that"]).statements
    published = pd.read_csv(mirror / "geometry_of_truth" / "likely.csv", keep_default_na=False)
    assert set(rows["form"]) == {"affirmative"} and set(rows["domain"]) == {"likely"}
    assert set(rows["statement"]) < set(published["statement"])


def test_the_pooled_sample_is_half_of_the_rows_as_published(mirror):
    files = {path.stem.removesuffix("_true_false"): path for path in mirror.glob("geometry_of_truth/*.csv")}
    published = {name: pd.read_csv(path) for name, path in files.items() if name != "likely"}
    rows = build_corpus([POOLED], AugmentParams(per_domain=None), SplitParams(by="row")).statements
    assert set(rows["domain"]) == set(published) and len(published) == 11
    assert 9140 <= len(rows) <= 9152  # of 18,305, less a few duplicates
    for name, own in rows.groupby("domain"):
        assert len(own.merge(published[name], on=["statement", "label"]).drop_duplicates("id")) == len(own)
        assert len(own) == pytest.approx(
            1000 if name == "counterfact" else len(published[name]) / 2, rel=0.15
        )
    for name, column in {"cities": "city", "neg_cities": "city", "cities_cities_conj": "city1"}.items():
        both = rows.merge(published[name], on="statement")
        assert both["group"].map(group_key).equals(both[column].map(group_key))


def test_the_pooled_sample_is_refused_where_its_compounds_would_leak():
    with pytest.raises(InputError, match=r"cannot be split by group.*splits\.by to row"):
        build(POOLED)


def test_affirmatives_are_not_counted_under_their_set_of_negations(mirror):
    rows = build("sp_en_trans", "neg_sp_en_trans").statements
    assert set(sources(rows, None)) == {"geometry_of_truth/sp_en_trans"}
