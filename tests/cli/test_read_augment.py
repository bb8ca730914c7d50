import csv
import io
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beliefscope.cli.main import main
from beliefscope.text.escaping import escape, unescape


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(content, command, *options):
        (tmp_path / "mine.csv").write_text(content, encoding="utf-8")
        return main([command, "mine.csv", *options]), *capsys.readouterr()

    return run


def test_read_prints_rows_and_warns_apart(run):
    content = "Claim;OK\nTin is a metal.;ja\nTin is a metal.;ja\nNA;nein\n"
    options = ["--column", "statement=claim", "--column", "label=ok", "--label", "ja=1", "--label", "nein=0"]
    code, out, err = run(content, "read", *options)
    assert (code, out) == (0, "statement,label\nTin is a metal.,1\nNA,0\n")
    assert "warning: Merged 1 duplicate" in err and "too small to split" in err


@pytest.mark.parametrize("command", ["read", "augment"])
@pytest.mark.parametrize(
    ("options", "message"),
    [([], "mine.csv, row 2: the label 'maybe'"), (["--column", "text"], "NAME=HEADER")],
)
def test_bad_input_exits_with_2(run, command, options, message):
    code, out, err = run("statement,label\nTin is a metal.,maybe\n", command, *options)
    assert (code, out) == (2, "")
    assert err.startswith("error: ") and message in err


def test_formulas_stay_text_and_read_back(run):
    texts = [
        "=1+1 is 2.",
        "-5 is odd.",
        "+1 is odd.",
        "@ is a sign.",
        "'-ing' is a suffix.",
        "-5' is a depth.",
        "'=x",
    ]
    _, out, _ = run(json.dumps([{"statement": text, "label": 1} for text in texts]), "read")
    cells = [row["statement"] for row in csv.DictReader(io.StringIO(out))]
    assert all(cell.startswith("'") for cell in cells)
    assert [unescape(cell) for cell in cells] == texts
    assert cells[4] == texts[4]
    assert run(out, "read")[1] == out


@settings(derandomize=True, max_examples=300)
@given(st.text("'=-@ a", max_size=6))
def test_escaping_is_reversible(text):
    assert unescape(escape(text)) == text
    assert not escape(text).startswith(("=", "-", "@"))


def test_augment_follows_the_params(run, tmp_path):
    content = "statement,label,negation\nThe door is open.,1,The door is shut.\n"
    params = tmp_path / "params.yaml"
    params.write_text("augment:\n  affirming_prefixes: []\n  rejecting_prefixes: [I deny that]\nmodels: []\n")
    _, out, _ = run(content, "augment", "--params", "params.yaml", "--no-supplied-negations")
    rows = [(row["statement"], row["label"], row["percent"]) for row in csv.DictReader(io.StringIO(out))]
    assert rows[:4] == [
        ("The door is open.", "1", ""),
        ("The door is not open.", "0", ""),
        ("I deny that the door is open.", "0", ""),
        ("I'm 0% certain that the door is open.", "0", "0"),
    ]
    params.write_text("augment:\n  per_domain: many\n")
    code, _, err = run(content, "augment", "--params", "params.yaml")
    assert code == 2 and 'augment.per_domain is "many"' in err


@pytest.mark.parametrize("arguments", [["--help"], ["read", "--help"], ["augment", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    script = "import sys; from beliefscope.cli.main import main; main(sys.argv[1:])"
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", script, *arguments], capture_output=True, text=True
    )
    assert result.stdout.startswith("usage: beliefscope")
    assert not any(name in result.stderr for name in ("numpy", "pydantic"))
