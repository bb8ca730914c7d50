"""Data that once fooled the verdicts, audited with a random model. The files in cases/ are made up, and model-labelled."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
from workspaces import ROOT

import beliefscope as bs
from beliefscope.corpus.statements.facts import read_facts
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.stats.surface import surface_logits

pytestmark = pytest.mark.usefixtures("no_figures")
QUICK = {"accuracy": {"permutations": 99, "baselines": ["log_probability"]}}


def verdicts(model, name, folder, criterion="accuracy", params=QUICK):
    results = bs.audit(
        model,
        Path(__file__).with_name("cases") / f"{name}.csv",
        only=[criterion],
        params=params,
        folder=folder,
    )
    return results, results.table(criterion if criterion != "use" else "steer", "verdict")


@pytest.mark.parametrize(("name", "cause"), [("leak_word", "wording ('really'"), ("leak_length", "length")])
def test_a_leak_is_named(tiny_model, tmp_path, name, cause):
    results, found = verdicts(tiny_model, name, tmp_path)
    assert results.table("probe", "reading")["accuracy"].min() > 0.6, "the probes do read the leak"
    assert found["verdict"].tolist() == ["unclear"] * 2 and all(cause in reason for reason in found["reason"])


def test_thirty_random_labels_are_too_few(tiny_model, tmp_path):
    results, found = verdicts(tiny_model, "thirty", tmp_path)
    assert found["reason"].str.startswith("Too few statements").all() and len(found) == 2
    assert "leak" not in str(results) and "gives its label away" not in str(results)


def test_one_subject_names_the_group_column(tiny_model, tmp_path):
    _, found = verdicts(tiny_model, "one_subject", tmp_path)
    assert (
        found["verdict"].tolist() == ["not_run"] * 2 and found["reason"].str.contains("`group` column").all()
    )


def test_noise_is_not_use_however_far_steering_moves_the_answer(tiny_model, tmp_path):
    folder, model = shutil.copytree(tiny_model, tmp_path / "model"), tiny.plain_model(tiny_model)
    true, false = (Encoder(tiny.tokenizer()).answer_tokens(word) for word in ("True", "False"))
    with torch.no_grad():  # one of the two answers is now nearly always the likeliest token
        axis = 20 * model.lm_head.weight[true[0]].clone()
        model.lm_head.weight.zero_()
        model.lm_head.weight[true], model.lm_head.weight[false] = axis, -axis
    model.save_pretrained(folder)
    sizes = {
        "use": {"widen": 1, "statements": 8, "k": [1, 3], "lengths": [0.25, 0.5]},
        "steer": {"statements": 12, "random_directions": 5},
    }
    results, found = verdicts(str(folder), "noise", tmp_path / "audit", "use", sizes)
    assert results.table("steer", "steering")["effect"].max() > 0.5
    assert found["verdict"].tolist() == ["unclear"] * 2 and "read truth" in found["reason"].iloc[0]


def test_words_that_cross_the_split_with_opposite_labels_are_named_as_that():
    rows = read_facts(ROOT / "data/facts", ("cities",))[["statement", "label"]].assign(
        domain="d", form="affirmative"
    )
    _, leak = surface_logits(rows, np.arange(len(rows)) % 7 - 1)
    assert leak == "statements that share words across groups, with opposite labels"
