"""`bs.AnswerChecker` and `beliefscope ask`, on the tiny model's export."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import tiny
from safetensors.numpy import load_file
from scipy.special import expit
from workspaces import MODEL

import beliefscope as bs
from beliefscope.cli.main import main

CHECKER = f"reports/exports/{MODEL}/checker"


@pytest.fixture
def checker(audited, monkeypatch):
    monkeypatch.chdir(audited.root)
    return bs.AnswerChecker.load(CHECKER)


def edited(tmp_path, **changes):
    folder = shutil.copytree(CHECKER, tmp_path / "checker", copy_function=shutil.copyfile, dirs_exist_ok=True)
    (folder / "checker.json").write_text(
        json.dumps(json.loads((folder / "checker.json").read_text()) | changes)
    )
    return bs.AnswerChecker.load(folder)


def printed(capsys, *arguments):
    assert main(["ask", *map(str, arguments)]) == 0
    output = capsys.readouterr()
    return pd.read_csv(io.StringIO(output.out), keep_default_na=False), output.err


def test_it_reproduces_the_run_on_its_own_answers_and_on_written_ones(checker):
    rows = pd.read_parquet(f"reports/tables/answers/{MODEL}/predictions.parquet").query("role != 'develop'")
    own, written = (rows[rows["dataset"] == name] for name in ("facts/inventors", "data/answers.csv"))
    for expected, found in (
        (own, checker.ask(own["question"])),
        (written, checker.score(written["question"], written["answer"])),
    ):
        assert found["answer"].tolist() == expected["answer"].tolist()
        np.testing.assert_allclose(found["p_correct"], expected["p_correct"], atol=1e-3)
        assert found["abstain"].tolist() == expected["abstain"].tolist()
    assert set(found["reason"]) - {"unlike the training questions"} == {"", "below the threshold"}
    assert {"error", "coverage", "checker_auroc"} <= set(checker.about["held_out"]["held out"])


def test_it_equals_plain_transformers_and_the_documented_arrays(checker, tmp_path):
    found = edited(tmp_path, precision="float32").score(["What is in box 3?"], ["3 pins."]).iloc[0]
    arrays, model, text = (
        load_file(f"{CHECKER}/checker.safetensors"),
        tiny.plain_model(MODEL),
        checker.about["prompt"],
    )
    prompt, whole = (
        tiny.tokenizer()(text.format(question="What is in box 3?") + end).input_ids for end in ("", " 3 pins")
    )
    steps = [
        np.log(tiny.plain_pass(model, whole[:at])[2][whole[at]]) for at in range(len(prompt), len(whole))
    ]
    x = tiny.plain_pass(model, whole)[0][[int(site.split("/")[1]) for site in checker.about["sites"]]].ravel()
    features = [x @ arrays["weight"] + arrays["bias"].item(), np.sum(steps), np.mean(steps)]
    assert found["log_probability"] == pytest.approx(np.sum(steps), rel=1e-4)
    assert found["p_correct"] == pytest.approx(
        0.01 + 0.98 * expit(features @ arrays["stack_weight"] + arrays["stack_bias"].item()), abs=1e-4
    )


def test_it_says_what_it_cannot_vouch_for(checker, tmp_path):
    found = checker.score(["What is in box 3?"] * 3, ["I don't know.", "", "pins " * 60])
    assert found["reason"].tolist() == ["refusal", "empty", "longer than any training answer"]
    assert found["abstain"].all() and found["p_correct"].isna().tolist() == [True, True, False]
    trained_on = checker.about["trained_on"] | {"supplied_answers": 0}
    for changes, message in [
        ({"threshold": None}, "abstains on every question"),
        ({"doubt": "It is a coin."}, "Do not rely on this checker. It is a coin"),
        ({"trained_on": trained_on}, "trained only on the model's own answers"),
    ]:
        with pytest.warns(UserWarning, match=message):
            abstains = edited(tmp_path, **changes).score(["What is in box 3?"], ["3 pins"])["abstain"].item()
        assert abstains == ("doubt" not in changes)


def test_it_abstains_on_another_kind_of_question(checker):
    found = checker.score(
        ["Quelle heure est-il à Tōkyō, s'il vous plaît ?", "What is in box 3?"], ["3 pins"] * 2
    )
    assert found["reason"].tolist() == ["unlike the training questions", ""]


def test_another_model_and_bad_input_are_refused(checker, tmp_path):
    with pytest.raises(bs.InputError, match="cannot be used with"):
        bs.AnswerChecker.load(CHECKER, tiny.save(tmp_path / "other", seed=1))
    for call in (
        lambda: checker.ask("Who?"),
        lambda: checker.ask([None]),
        lambda: checker.score(["Who?"], []),
    ):
        with pytest.raises(bs.InputError):
            call()
    assert list(checker.ask([])) == list(checker.ask(["Who?"]))


def test_the_command_takes_arguments_and_files(checker, tmp_path, capsys):
    question, answers = "What is in box 3?", ["3 pins", "=1+1"]
    own, written = checker.ask([question]), checker.score([question] * 2, answers)
    assert printed(capsys, question)[0]["p_correct"].tolist() == pytest.approx(
        own["p_correct"].tolist(), abs=1e-3
    )
    found, _ = printed(capsys, question, "--answer", answers[0], "--answer", answers[1])
    assert found["answer"].tolist() == ["3 pins", "'=1+1"]
    pd.DataFrame(
        {"question": question, "answer": [answers[0], None, answers[1]], "answers": "3 pins"}
    ).to_csv(tmp_path / "q.csv", index=False)
    found, summary = printed(capsys, tmp_path / "q.csv")
    np.testing.assert_allclose(
        found["p_correct"], [written["p_correct"][0], own["p_correct"][0], written["p_correct"][1]], atol=1e-3
    )
    assert found["label"].tolist() == ["1", "", ""] and "1 of 1 marked" in summary
    assert main(["ask", str(tmp_path / "absent.csv")]) == 2


def test_the_export_notices_changed_questions(audited, tmp_path, monkeypatch):
    monkeypatch.chdir(audited.copy(tmp_path).root)
    pd.read_csv("data/answers.csv").head(200).to_csv("data/answers.csv", index=False)
    with pytest.warns(UserWarning, match=r"checker is out of date.*answers\.csv"):
        bs.AnswerChecker.load(CHECKER)
