"""Ways in which a row could be lost or misread without a word."""

import shutil

import pytest
from synthetic import ROOT

from beliefscope.cli.main import main
from beliefscope.corpus.statements.build import build_corpus
from beliefscope.params.corpus import AugmentParams, SplitParams


@pytest.mark.parametrize(
    ("name", "text", "code", "message"),
    [
        ("a.csv", "statement,label\nTin melts.,T\nIce burns.,F\nAliens exist.,N", 2, "may mean 'unknown'"),
        (
            "a.csv",
            "statement,label\nTin melts.,TRUE\nIce burns.,FALSE\nAliens exist.,-1",
            2,
            "may mean 'unknown'",
        ),
        ("a.csv", 'label,statement\n1,"Jaws is a film.\n0,Tin is a gas.\n1,A foot is 12"', 2, "left open"),
        (
            "a.json",
            '{"data": [{"statement": "A.", "label": 1}], "more": {"rows": [{"statement": "B."}]}}',
            2,
            "several",
        ),
        (
            "a.csv",
            "statement,label\nTin is a metal.,1\nTin is not a metal.,1\nIce is hot.,0",
            0,
            "negation agree",
        ),
        ("a.csv", "statement,label\nNeon is a gas.,1\nNeon is a gas!,0\nIce is hot.,0", 0, "conflicting"),
    ],
)
def test_read_says_so(tmp_path, capsys, name, text, code, message):
    (tmp_path / name).write_text(text)
    assert main(["read", str(tmp_path / name)]) == code
    assert message in capsys.readouterr().err


def test_the_cap_is_reported():
    notes = build_corpus(["facts/numbers"], AugmentParams(per_domain=40), SplitParams(), root=ROOT).notes
    assert any("keeps 40 of 320" in note for note in notes)


def test_a_new_table_of_facts_is_a_new_domain(tmp_path):
    folder = tmp_path / "data/facts"
    folder.mkdir(parents=True)
    shutil.copy(ROOT / "data/facts/cities.csv", folder / "towns.csv")
    (folder / "templates.csv").write_text(
        "domain,table,affirmative,negated\ntowns,towns.csv,{subject} lies in {object}.,{subject} does not lie in {object}."
    )
    corpus = build_corpus(["facts"], AugmentParams(per_domain=8), SplitParams(), root=tmp_path)
    assert set(corpus.statements["domain"]) == {"towns", "numbers"}
