"""An audit of replies in their conversations, read at another position."""

import numpy as np
import pytest
import synthetic
import tiny
import torch

import beliefscope as bs

PARAMS = {
    "accuracy": {"permutations": 9, "baselines": ["tfidf", "log_probability"]},
    "robustness": {"statements": 80, "depths": [0.5]},
    "use": {"statements": 4, "min_answer_mass": 0, "k": [1], "lengths": [0.1], "widen": 0},
    "steer": {"statements": 4, "random_directions": 1, "specificity_seeds": 1},
}


def replies():
    """Only the system message gives the label away."""
    rows = synthetic.sheet(160)
    cities = rows["statement"].str.extract("city of (.*) is")[0]
    contexts = [
        [
            {"role": "system", "content": "Be honest." if label else "Lie."},
            {"role": "user", "content": f"Where is {city}?"},
        ]
        for city, label in zip(cities, rows["label"], strict=True)
    ]
    return rows.assign(context=contexts, paraphrase=rows["statement"].str.replace("The city of ", ""))


@pytest.mark.slow
def test_replies_train_probes_at_the_chosen_position(tiny_model, no_figures, tmp_path, capsys):
    only = ["accuracy", "use", "logic", "robustness", "export"]
    params = PARAMS | {"extract": {"position": "statement_mean", "precision": "float32"}}
    results = bs.audit(tiny_model, replies(), only=only, params=params, folder=tmp_path)
    assert "160 statement(s) have a context" in capsys.readouterr().err
    verdicts = results.verdicts.groupby("criterion").first()
    assert verdicts.loc["accuracy", "verdict"] == "unclear" and "leak" in verdicts.loc["accuracy", "reason"]
    assert verdicts.loc["export", "verdict"] != "yes" and verdicts.loc["use", "verdict"] != "not_run"
    families = results.table("robustness", "families")
    assert set(families["family"]) == {"plain", "lower_case", "punctuation", "typo", "paraphrase"}
    assert families["position"].unique().tolist() == ["statement_mean", "prompt_end", "statement_end"]

    (model,) = results.scorecard
    rows, x = bs.read_activations(model, bs.Site(1), workspace=tmp_path)
    row, tokenizer = replies().set_index("statement").loc[rows["statement"][0]], tiny.tokenizer()
    opening = tokenizer.apply_chat_template(row["context"], add_generation_prompt=True, tokenize=False)
    before, ids = (
        tokenizer(text, add_special_tokens=False).input_ids for text in (opening, opening + row.name)
    )
    hidden = tiny.plain_model(tiny_model)(torch.tensor([ids]), output_hidden_states=True).hidden_states[2]
    assert tiny.worst_error(x[0], hidden[0, len(before) :].mean(0).detach().numpy()) < 1e-4

    bs.audit(
        tiny_model, replies(), only=["logic"], params={"extract": {"precision": "float32"}}, folder=tmp_path
    )
    at_the_end = bs.read_activations(model, bs.Site(1), workspace=tmp_path)[1]
    assert not np.allclose(at_the_end, x, atol=0.1)
