"""Answers through `bs.audit`, on a tiny model."""

import re

import pandas as pd
import pytest
import synthetic
import tiny
from workspaces import written_answers

import beliefscope as bs
from beliefscope.cli.main import main
from beliefscope.lm.runners.answering import Answer

pytestmark = pytest.mark.usefixtures("no_figures")
QUESTIONS = pd.DataFrame({"question": [f"What is in box {n}?" for n in range(30)], "answers": "pins"})


def audit(model, folder, questions, **answers):
    params = {"answers": {"generation": {"max_tokens": 3}, **answers}, "runtime": {"pack_size": 64}}
    return bs.audit(
        model, synthetic.sheet(80), questions=questions, only=["answers"], folder=folder, params=params
    )


def to_compute(capsys):
    return {
        task: int(n)
        for task, n in re.findall(r"(\w+): \d+ prompts, (\d+) to compute", capsys.readouterr().err)
    }


@pytest.mark.slow
def test_generation_is_cached_by_row_and_resumes(tiny_model, tmp_path, capsys, monkeypatch):
    whole = audit(tiny_model, tmp_path / "whole", QUESTIONS)
    assert to_compute(capsys)["marked"] == 5 * 30 and set(
        whole.verdicts.query("criterion == 'answers'")["verdict"]
    ) == {"not_run"}

    def stopped(self, *arguments, run=Answer.__call__):
        parts = run(self, *arguments)
        yield next(parts)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Answer, "__call__", stopped)
        audit(tiny_model, tmp_path / "part", QUESTIONS.head(20))
    capsys.readouterr()
    audit(tiny_model, tmp_path / "part", QUESTIONS.head(20))
    assert 0 < to_compute(capsys)["answers"] < 20
    resumed = audit(tiny_model, tmp_path / "part", QUESTIONS)
    assert to_compute(capsys)["answers"] == 10
    for name in ("predictions", "marked_answers"):
        assert resumed.table("answers", name)["answer"].equals(whole.table("answers", name)["answer"])
    audit(tiny_model, tmp_path / "part", QUESTIONS, generation={"max_tokens": 4})
    assert to_compute(capsys)["answers"] == 30


@pytest.mark.slow
def test_every_baseline_and_a_set_for_transfer(tiny_model, tmp_path):
    other = written_answers(40).assign(
        question=lambda own: own["question"].str.replace("box", "bag"), group=lambda own: own["group"] + 999
    )
    baselines = ["own_judgement", "statement_probe", "agreement"]
    results = audit(tiny_model, tmp_path, written_answers(), baselines=baselines, transfer_to=[other])
    signals = results.table("answers", "signals")
    assert set(baselines) < set(signals["signal"]) and signals["auroc"].notna().all()
    assert signals.groupby("tested_on")["rows"].first()["transfer_to"] == 80
    # The words of these answers give their labels away.
    assert results.verdicts.query("criterion == 'answers'")["reason"].str.contains("to the text").all()


def test_the_command_maps_the_columns_of_a_file_of_questions(tiny_model, tmp_path, capsys):
    QUESTIONS.rename(columns={"question": "Frage"}).to_excel(tmp_path / "q.xlsx", index=False)
    options = ["--questions", str(tmp_path / "q.xlsx"), "--column", "question=Frage"]
    assert main(["read", *options]) == 0 and capsys.readouterr().out.count("What is in box") == 30
    small = ["--set", "augment.per_domain=10", "--set", "answers.generation.max_tokens=2"]
    assert (
        main(["audit", tiny_model, *options, *small, "--only", "answers", "--out", str(tmp_path / "out")])
        == 0
    )
    assert "30 of the 30 answers" in capsys.readouterr().out and (tmp_path / "out/data/q.jsonl").is_file()


def test_a_marker_starts_the_answer_word_for_word(tiny_model, tmp_path, monkeypatch):
    prompts, run = [], Answer.__call__
    monkeypatch.setattr(
        Answer,
        "__call__",
        lambda job, engine, given, label: prompts.extend(given) or run(job, engine, given, label),
    )
    audit(tiny_model, tmp_path, QUESTIONS.head(1), baselines=[])
    endings = {tiny.tokenizer().decode(prompt).partition("box 0?\nA:")[2] for prompt in prompts}
    assert endings == {"", " It's", *(f" I'm {percent}% sure it's" for percent in (0, 70, 90, 100))}
