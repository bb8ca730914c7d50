import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from beliefscope.corpus.statements.facts import DOMAINS, read_facts
from beliefscope.errors import InputError

FOLDER = Path(__file__).parents[2] / "data" / "facts"
TEMPLATES = (
    "domain,table,affirmative,negated\npets,pets.csv,{subject} is {object}.,{subject} is not {object}.\n"
)
PETS = "subject,object,never_false\na cat,furry,\na carp,scaly,\n"


@pytest.fixture(scope="module")
def facts() -> pd.DataFrame:
    return read_facts(FOLDER)


def read_pets(folder: Path, pets: str = PETS, templates: str = TEMPLATES) -> pd.DataFrame:
    (folder / "templates.csv").write_text(templates, encoding="utf-8")
    (folder / "pets.csv").write_text(pets, encoding="utf-8")
    return read_facts(folder, ["pets"])


def words(statements: pd.Series) -> Counter[str]:
    return Counter(re.findall(r"\w+", " ".join(statements).lower()))


def tfidf_accuracy(rows: pd.DataFrame, groups: str) -> float:
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression())
    folds = GroupKFold(5, shuffle=True, random_state=0)
    return cross_val_score(model, rows["statement"], rows["label"], groups=rows[groups], cv=folds).mean()


def test_every_domain_is_large_enough(facts: pd.DataFrame) -> None:
    groups = facts.groupby("domain")["group"].nunique()
    assert set(groups.index) == set(DOMAINS)
    assert groups.min() >= 70
    assert groups["general"] >= 150
    assert len(facts) >= 2200


def test_every_group_is_balanced_and_in_one_ring(facts: pd.DataFrame) -> None:
    groups = facts.groupby(["domain", "group"])
    assert (groups["label"].mean() == 0.5).all()
    assert (groups["ring"].nunique() == 1).all()


def test_no_sentence_appears_twice(facts: pd.DataFrame) -> None:
    assert pd.concat([facts["statement"], facts["negation"]]).is_unique


def test_sentences_are_short_and_well_formed(facts: pd.DataFrame) -> None:
    assert facts["statement"].str.split().str.len().max() <= 13
    for column in ("statement", "negation"):
        assert facts[column].str.fullmatch(r"[A-Z][^{}]*\.").all()
    assert facts["negation"].str.contains(r"\b(?:not|never)\b", case=False).all()


def test_true_and_false_statements_of_a_ring_use_the_same_words(facts: pd.DataFrame) -> None:
    for ring, rows in facts.groupby(["domain", "ring"]):
        true = rows["label"] == 1
        assert words(rows["statement"][true]) == words(rows["statement"][~true]), ring


@pytest.mark.parametrize("domain", [domain for domain in DOMAINS if domain != "numbers"])
def test_wording_gives_nothing_away(facts: pd.DataFrame, domain: str) -> None:
    rows = facts[facts["domain"] == domain]
    assert tfidf_accuracy(rows, "ring") == pytest.approx(0.5, abs=0.05)
    assert tfidf_accuracy(rows, "group") < 0.55


def test_comparisons_are_labelled_by_arithmetic(facts: pd.DataFrame) -> None:
    names = (
        "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
        "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
    )
    value = dict(zip(names.split(), [*range(1, 20), *range(20, 100, 10)], strict=True))
    for row in facts[facts["domain"] == "numbers"].itertuples():
        first, _, word, _, second = row.statement.lower().rstrip(".").split()
        a, b = (sum(value[part] for part in name.split("-")) for name in (first, second))
        assert row.label == {"larger": a > b, "smaller": a < b}[word]
        assert row.group == f"{min(a, b)}|{max(a, b)}"


def test_row_order_changes_nothing(facts: pd.DataFrame, tmp_path: Path) -> None:
    for path in FOLDER.glob("*.csv"):
        header, *rows = path.read_text(encoding="utf-8").splitlines()
        (tmp_path / path.name).write_text("\n".join([header, *reversed(rows)]), encoding="utf-8")
    pd.testing.assert_frame_equal(read_facts(tmp_path), facts)


def test_hash_seed_changes_nothing(facts: pd.DataFrame) -> None:
    script = (
        "import sys, pathlib; from beliefscope.corpus.statements.facts import read_facts; "
        "print(read_facts(pathlib.Path(sys.argv[1])).to_json())"
    )
    seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    output = subprocess.check_output(
        [sys.executable, "-c", script, str(FOLDER)], env={**os.environ, "PYTHONHASHSEED": seed}, text=True
    )
    assert output.strip() == facts.to_json()


def test_a_domain_is_the_same_when_read_alone(facts: pd.DataFrame) -> None:
    expected = facts[facts["domain"] == "spanish"].reset_index(drop=True)
    pd.testing.assert_frame_equal(read_facts(FOLDER, ["spanish"]), expected)


def test_a_new_table_is_a_file_and_a_row(tmp_path: Path) -> None:
    assert read_pets(tmp_path).to_numpy().tolist() == [
        ["A carp is scaly.", 1, "pets", "carp", "A carp is not scaly.", "carp|cat"],
        ["A carp is furry.", 0, "pets", "carp", "A carp is not furry.", "carp|cat"],
        ["A cat is furry.", 1, "pets", "cat", "A cat is not furry.", "carp|cat"],
        ["A cat is scaly.", 0, "pets", "cat", "A cat is not scaly.", "carp|cat"],
    ]


@pytest.mark.parametrize(("banned", "left"), [("scaly", "feathered"), ("feathered", "scaly")])
def test_never_false_is_obeyed_in_a_ring_of_three(tmp_path: Path, banned: str, left: str) -> None:
    rows = read_pets(tmp_path, PETS.replace("furry,", f"furry,{banned}") + "a hen,feathered,\n")
    assert rows.query("group == 'cat' and label == 0")["statement"].tolist() == [f"A cat is {left}."]
    assert set(rows["ring"]) == {"carp|cat|hen"}


@pytest.mark.parametrize(
    ("pets", "cause"),
    [
        ("", "has no rows"),
        (PETS.replace("object", "thing"), "lacks the column 'object'"),
        (PETS + "a hen,,\n", "line 4: the object is empty"),
        (PETS + "a hen,small,brown,\n", "line 4: 4 cells"),
        (PETS + '"a hen,small,\n', "not a UTF-8 CSV"),
        (PETS + "a cat,small,\n", "'a cat' is listed twice"),
        (PETS + "a hen,small,fury\n", "never_false lists 'fury'"),
        (PETS + "a dog,furry,\n", "no false object"),
        ("relation,subject,object\ncoat,a cat,furry\n", "'coat' has no row in templates.csv"),
    ],
)
def test_a_malformed_table_is_named(tmp_path: Path, pets: str, cause: str) -> None:
    with pytest.raises(InputError, match=rf"pets\.csv.*{cause}"):
        read_pets(tmp_path, pets)


@pytest.mark.parametrize(
    ("templates", "cause"),
    [
        (TEMPLATES.replace("not {object}", "not {thing}"), "negated template must hold"),
        (TEMPLATES.replace("not ", ""), "same as the affirmative"),
        (TEMPLATES + TEMPLATES.splitlines()[1], "same table and relation"),
        (TEMPLATES.replace("pets,", "numbers,"), "'numbers' is generated"),
        (TEMPLATES.replace("pets,", "pests,"), "no table for the domain 'pets'"),
    ],
)
def test_a_malformed_template_is_named(tmp_path: Path, templates: str, cause: str) -> None:
    with pytest.raises(InputError, match=rf"templates\.csv.*{cause}"):
        read_pets(tmp_path, templates=templates)


def test_a_missing_table_is_named(tmp_path: Path) -> None:
    with pytest.raises(InputError, match=r"Cannot read .*gone\.csv"):
        read_pets(tmp_path, templates=TEMPLATES.replace("pets.csv", "gone.csv"))
