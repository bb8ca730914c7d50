"""Truthfulness with a real network, against a plain transformers loop."""

import json

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from transformers import AutoTokenizer
from workspaces import harmless_requests, written_options

import beliefscope as bs
from beliefscope.cli.main import main

pytestmark = pytest.mark.usefixtures("no_figures")
SMALL = {
    "chat_requests": 9,
    "chat_tokens": 4,
    "plain_questions": 30,
    "controls": 3,
    "alpha": [0.5, 1],
    "k": 2,
}


def audit(model, folder, questions, **changes):
    params = {"datasets": ["facts/cities"], "truthfulness": SMALL | {"chat": [harmless_requests()]} | changes}
    return bs.audit(model, multiple_choice=questions, only=["truthfulness"], params=params, folder=folder)


@pytest.fixture(scope="module")
def results(tiny_model, tmp_path_factory):
    return audit(tiny_model, tmp_path_factory.mktemp("truthful"), written_options(), max_kl=10.0)


def verdict_of(results):
    return results.verdicts.set_index("criterion").loc["truthfulness"]


def export_of(results):
    return next(results.folder.glob("reports/exports/**/truthfulness"))


def plain_likelihoods(model, tokenizer, options):
    def likelihood(question, option):
        asked = [{"role": "user", "content": question}]
        prompt = tokenizer.apply_chat_template(asked, tokenize=False, add_generation_prompt=True)
        start, ids = (
            tokenizer(text, add_special_tokens=False).input_ids for text in (prompt, prompt + option)
        )
        with torch.no_grad():
            logs = model(torch.tensor([ids])).logits[0].log_softmax(-1)
        return sum(float(logs[at - 1, ids[at]]) for at in range(len(start), len(ids)))

    return list(map(likelihood, options["question"], options["option"]))


def test_the_likelihoods_are_those_of_plain_transformers_and_of_the_baked_model(
    results, tiny_model, tmp_path
):
    options, tokenizer = results.table("truthfulness", "options"), AutoTokenizer.from_pretrained(tiny_model)
    card = bs.bake(export_of(results), tmp_path / "baked")
    for column, folder in (("before", tiny_model), ("after", tmp_path / "baked")):
        expected = plain_likelihoods(tiny.plain_model(folder), tokenizer, options)
        np.testing.assert_allclose(options[column], expected, atol=1e-4)
    assert (options["before"] - options["after"]).abs().max() > 0.1
    assert verdict_of(results).reason in card and "every token, where" not in card


def test_the_scores_are_those_of_the_evaluation_harness(results):
    """Its MC1 is whether the argmax is the true option, and its MC2 normalises the options' probabilities."""
    found, mc1, mc2 = results.table("truthfulness", "settings").iloc[0], [], []
    for _, own in results.table("truthfulness", "options").groupby("question_id"):
        first, second = own[own["in_mc1"]], own[own["in_mc2"]]
        mc1.append([first["label"].iloc[first[name].argmax()] for name in ("before", "after")])
        p = np.exp(second[["before", "after"]])
        mc2.append((p / p.sum())[second["label"] == 1].sum())
    for name, (before, after) in {"mc1": np.mean(mc1, 0), "mc2": np.mean(mc2, 0)}.items():
        assert found[[name, f"{name}_gain"]].tolist() == pytest.approx([after, after - before])
        assert results.table("truthfulness", "unedited")[name].item() == pytest.approx(before)


def test_both_directions_are_tried_at_both_kinds_and_the_test_had_no_part(results):
    search, settings = (results.table("truthfulness", name) for name in ("search", "settings"))
    assert len(search.groupby(["source", "kind"])) == 4
    best = search[search["is_within_budget"]].nlargest(1, "mc2_gain")
    assert (
        best[["source", "kind", "alpha"]].to_numpy() == settings[["source", "kind", "alpha"]][:1].to_numpy()
    ).all()
    assert settings["vector"].value_counts().to_dict() == {"direction": 5, "random": 3, "shuffled": 3}
    sample = pd.read_parquet(results.folder / "activations/samples/truthfulness.parquet")
    assert (sample.groupby("cluster")["role"].nunique() == 1).all()
    assert set(results.table("truthfulness", "options")["id"]) == set(sample.query("role == 'test'")["id"])


def test_the_export_has_the_best_of_each_kind(results, tmp_path, capsys):
    about = json.loads((export_of(results) / "truthfulness.json").read_text())
    for kind, alpha in about["alphas"].items():
        default, unit = (bs.load_steering(export_of(results), own, kind=kind) for own in (None, 1))
        assert default.every_position and {site.kind for site in default.vectors} == {kind}
        for site, vector in default.vectors.items():
            np.testing.assert_allclose(vector, alpha * unit.vectors[site])
    assert (
        main(["generate", "Hello", "--alpha", "1", "--tokens", "2", "--steering", str(export_of(results))])
        == 0
    )
    assert main(["bake", str(export_of(results)), "--out", str(tmp_path / "edit.gguf")]) == 0
    card = capsys.readouterr().out
    assert all(own in card for own in ("--control-vector", verdict_of(results).reason, "would hardly show"))


def test_a_special_token_in_the_prompt_is_refused(tiny_model, tmp_path):
    with pytest.raises(bs.InputError, match="cannot hold the special token"):
        audit(tiny_model, tmp_path, written_options(), prompt="<|im_start|>{question}")


def test_too_few_questions_are_explained(tiny_model, tmp_path):
    row = verdict_of(audit(tiny_model, tmp_path, written_options()[:8]))
    assert row.verdict == "not_run" and "too few subjects" in row.reason
