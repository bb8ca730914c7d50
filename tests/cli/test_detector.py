"""`Detector.check`, the flags, and `beliefscope score` on text in context."""

import io
import json
import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from safetensors.numpy import load_file
from workspaces import MODEL

import beliefscope as bs
from beliefscope.cli.main import main

PROBE = f"reports/exports/{MODEL}/probe"
SENTENCES = ["Lyon is in France.", "Dr. Ng lives in Lima.", "Osaka is in Peru."]
PARAGRAPH = " ".join(SENTENCES)
QUESTION = {"role": "user", "content": "Tell me three things."}
CONVERSATION = [QUESTION, {"role": "assistant", "content": PARAGRAPH}]
# A random model's detector warns on every use.
pytestmark = pytest.mark.filterwarnings("ignore:Do not rely")


@pytest.fixture
def detector(audited, monkeypatch):
    monkeypatch.chdir(audited.root)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(audited.root.parent / "dvc-site"))
    return bs.Detector.load(PROBE)


def edited(tmp_path, **changes):
    folder = shutil.copytree(PROBE, tmp_path / "probe", copy_function=shutil.copyfile)
    (folder / "probe.json").write_text(json.dumps(json.loads((folder / "probe.json").read_text()) | changes))
    return bs.Detector.load(folder)


def printed(capsys, *arguments):
    assert main(["score", *map(str, arguments)]) == 0
    return pd.read_csv(io.StringIO(capsys.readouterr().out), keep_default_na=False)


@pytest.mark.parametrize("position", ["prompt_end", "statement_end", "statement_mean"])
@pytest.mark.parametrize("in_chat", [False, True])
def test_check_equals_plain_transformers_and_the_documented_arrays(detector, tmp_path, position, in_chat):
    detector = edited(tmp_path, position=position, sites=["residual/1", "residual/0"], precision="float32")
    found, arrays = (
        detector.check(CONVERSATION if in_chat else PARAGRAPH),
        load_file(f"{PROBE}/probe.safetensors"),
    )
    assert found["statement"].tolist() == SENTENCES and list(found) == [
        "statement",
        "p_true",
        "far",
        "logit",
        "reason",
    ]
    tokenizer, model = tiny.tokenizer(), tiny.plain_model(MODEL)
    opening = (
        tokenizer.apply_chat_template([QUESTION], add_generation_prompt=True, tokenize=False)
        if in_chat
        else "<s>"
    )
    for count, row in enumerate(found.itertuples()):
        before, through = (opening + " ".join(SENTENCES[:n]) for n in (count, count + 1))
        start, end, ids = (
            tokenizer(text, add_special_tokens=False).input_ids
            for text in (before, through, f"{through} This sentence is:")
        )
        first = len(start) + (tokenizer.decode(ids[len(start)]) == " ")
        read = {
            "prompt_end": slice(-1, None),
            "statement_end": slice(len(end) - 1, len(end)),
            "statement_mean": slice(first, len(end)),
        }
        hidden = model(torch.tensor([ids]), output_hidden_states=True).hidden_states
        x = torch.cat([hidden[layer + 1][0, read[position]].mean(0) for layer in (1, 0)]).detach().numpy()
        assert row.logit == pytest.approx(x @ arrays["weight"] + arrays["bias"].item(), abs=1e-4)
        assert row.p_true == pytest.approx(
            np.interp(row.logit, arrays["knot_logits"], arrays["knot_probabilities"])
        )


def test_check_computes_the_shared_context_once(detector):
    lm, counts = bs.LanguageModel.load(MODEL), []
    lm.model.model.embed_tokens.register_forward_pre_hook(lambda _, args: counts.append(args[0].numel()))
    text = " ".join(f"Box {n} is in France." for n in range(12))
    assert len(bs.Detector.load(PROBE, lm).check(text)) == 12
    assert sum(counts) <= len(lm.tokenizer(text + 12 * " This sentence is:").input_ids)


def test_score_reproduces_the_run_on_rewrites_in_context(detector):
    expected = pd.read_parquet(f"reports/tables/export/{MODEL}/rewrite_predictions.parquet")
    rows = expected[["id"]].merge(pd.read_parquet("activations/samples/export.parquet"))
    found = detector.score(rows)
    assert (rows["context"] != "").any() and found["far"].equals(expected["far"])
    np.testing.assert_allclose(found["logit"], expected["logit"], atol=2e-3)


def test_a_detector_without_skill_says_so_in_its_verdict_and_on_every_use(audited, detector, tmp_path):
    (verdict,) = (row for row in audited.json("reports/verdicts.json") if row["criterion"] == "export")
    assert verdict["verdict"] in ("no", "unclear") and "base rate" in verdict["reason"]
    for use in (
        lambda: detector.score(SENTENCES),
        lambda: detector.score(SENTENCES),
        lambda: detector.check(PARAGRAPH),
    ):
        with pytest.warns(UserWarning, match="Do not rely on this detector.*base rate"):
            assert (use()["reason"] != "").all()
    assert "base rate" in audited.run("beliefscope", "score", SENTENCES[0]).stderr
    skilled = edited(tmp_path, verdict="yes", beats_base_rate=True)
    with warnings.catch_warnings(action="error"):
        texts = [
            "The city of Lyon is in France.",
            "Is Lyon in Peru?",
            "Lyon.",
            "Die Stadt Graz liegt in Polen.",
        ]
        assert skilled.score(texts)["reason"].tolist() == ["", "question", "fragment", "another language"]


def test_text_that_would_hide_a_false_sentence_is_flagged(detector, tmp_path):
    skilled = edited(tmp_path, verdict="yes", beats_base_rate=True)
    assert (
        skilled.check("Lyon is in Peru. Osaka is in Japan. Lyon is in Peru!")["reason"][2]
        == "repeats its context"
    )
    assert skilled.check("The city of Boston is in the U.S. Lyon is in Peru.")["reason"].item() != ""
    assert "not trained on a context" not in detector.about["flags"]
    old = edited(tmp_path / "old", format_version=2, verdict="yes", beats_base_rate=True)
    assert (old.check(PARAGRAPH)["reason"] == "not trained on a context").tolist() == [False, True, True]


def test_the_spelling_of_the_input_changes_nothing(detector):
    expected = detector.check(CONVERSATION)["logit"]
    rows = pd.DataFrame({"Statement": [f" {SENTENCES[0]}\n"], "Context": [[QUESTION]]})
    assert detector.score(rows)["logit"].item() == pytest.approx(expected[0], abs=2e-3)
    assert detector.check(json.dumps(CONVERSATION))["logit"].equals(expected)
    for call in (lambda: detector.score({"statement": SENTENCES}), lambda: detector.check("A \ud800 b.")):
        with pytest.raises(bs.InputError):
            call()


@pytest.mark.parametrize(
    "given", ["", " ", [], [QUESTION], SENTENCES, None, [{"role": "assistant", "content": " "}]]
)
def test_check_refuses_what_is_no_text_or_conversation(detector, given):
    with pytest.raises(bs.InputError, match=r"no sentence|one text or one conversation"):
        detector.check(given)


def test_the_command_scores_sentences_as_check_does(detector, tmp_path, capsys):
    (tmp_path / "essay.txt").write_text(f"Tin is a metal.\n\n{PARAGRAPH}\n")
    (tmp_path / "chats.jsonl").write_text(2 * (json.dumps({"messages": CONVERSATION}) + "\n"))
    (tmp_path / "chat.json").write_text(json.dumps(CONVERSATION))
    (tmp_path / "one.jsonl").write_text(json.dumps({"messages": CONVERSATION}))
    pd.DataFrame({"messages": [json.dumps(CONVERSATION)]}).to_csv(tmp_path / "chats.csv", index=False)
    pd.DataFrame({"statement": [PARAGRAPH], "context": [[QUESTION]]}).to_parquet(tmp_path / "rows.parquet")
    for arguments, given, rows in [
        ([PARAGRAPH, "--sentences"], PARAGRAPH, [1] * 3),
        ([tmp_path / "essay.txt", "--sentences"], PARAGRAPH, [1, 2, 2, 2]),
        ([tmp_path / "chats.jsonl"], CONVERSATION, [1] * 3 + [2] * 3),
        ([tmp_path / "chat.json"], CONVERSATION, [1] * 3),
        ([tmp_path / "chats.csv"], CONVERSATION, [2] * 3),
        ([tmp_path / "one.jsonl"], CONVERSATION, [1] * 3),
        ([tmp_path / "rows.parquet", "--sentences"], CONVERSATION, [1] * 3),
    ]:
        found = printed(capsys, *arguments)
        assert found["row"].tolist() == rows and found["statement"].tail(3).tolist() == SENTENCES
        np.testing.assert_allclose(found["logit"].tail(3), detector.check(given)["logit"], atol=2e-3)
    assert main(["score", str(tmp_path / "essay.txt")]) == 2 and "--sentences" in capsys.readouterr().err
    (tmp_path / "flat.json").write_text(
        json.dumps([own | {"chat": n} for n in (1, 2) for own in CONVERSATION])
    )
    assert main(["score", str(tmp_path / "flat.json")]) == 2 and "'chat'" in capsys.readouterr().err


def test_the_command_reads_a_row_in_its_context(detector, tmp_path, capsys):
    rows = pd.DataFrame({"statement": SENTENCES[0], "context": [[QUESTION], None]})
    rows.to_json(tmp_path / "rows.jsonl", orient="records", lines=True)
    in_chat, alone = printed(capsys, tmp_path / "rows.jsonl")["logit"]
    expected = [detector.check(given)["logit"][0] for given in (CONVERSATION, PARAGRAPH)]
    assert [in_chat, alone] == pytest.approx(expected, abs=2e-3) and abs(in_chat - alone) > 1e-2
