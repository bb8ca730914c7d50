"""`Detector.check`, the flags, and `beliefscope score` on text in context."""

import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from edited_exports import PROBE, random_probe
from safetensors.numpy import load_file
from scipy.special import expit
from workspaces import MODEL

import beliefscope as bs
from beliefscope.cli.main import main
from beliefscope.text.context import InContext

SENTENCES = ["Lyon is in France.", "Dr. Ng lives in Lima.", "Osaka is in Peru."]
PARAGRAPH = " ".join(SENTENCES)
QUESTION = {"role": "user", "content": "Tell me three things."}
CONVERSATION = [QUESTION, {"role": "assistant", "content": PARAGRAPH}]
# A random model's detector warns on every use.
pytestmark = pytest.mark.filterwarnings("ignore:Do not rely")


@pytest.fixture
def detector(audited, monkeypatch, tmp_path):
    monkeypatch.chdir(audited.root)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(audited.root.parent / "dvc-site"))
    return bs.Detector.load(random_probe(tmp_path / "random"))


def edited(tmp_path, **changes):
    return bs.Detector.load(random_probe(tmp_path / "probe", **changes))


@pytest.fixture
def skilled(detector, tmp_path):
    """As if it had shown skill, and were sure of everything."""
    return edited(tmp_path, doubt="", beats_base_rate=True, flags=["question", "fragment"], sure_from=0.5)


def printed(capsys, tmp_path, *arguments):
    assert main(["score", "--probe", str(tmp_path / "random"), *map(str, arguments)]) == 0
    return pd.read_csv(io.StringIO(capsys.readouterr().out), keep_default_na=False)


@pytest.mark.parametrize("in_chat", [False, True])
def test_check_equals_plain_transformers_and_the_documented_arrays(detector, tmp_path, in_chat):
    sites = [f"residual/{layer}" for layer in (1, 0)]
    prompt = "{context}True or false?\n{statement}"
    detector = edited(tmp_path, prompt=prompt, chat_template=True, sites=sites, precision="float32")
    sentences, arrays = (
        [*SENTENCES, "Tin is not a gas.", "Tin is a metal, not a gas."],
        load_file(tmp_path / "probe/probe.safetensors"),
    )
    text = " ".join(sentences)
    found = detector.check([QUESTION, {"role": "assistant", "content": text}] if in_chat else text)
    assert found["statement"].tolist() == sentences and list(found) == [
        "statement",
        "p_true",
        "logit",
        "reason",
    ]
    tokenizer, model = tiny.tokenizer(), tiny.plain_model(MODEL)
    for count, probe in enumerate([*["affirming_"] * 3, "denying_", ""]):
        earlier = " ".join([*["User: Tell me three things.\nAssistant:"] * in_chat, *sentences[:count]])
        asked = f"Context: {earlier}\n\n" * bool(earlier) + f"True or false?\n{sentences[count]}"
        ids = tokenizer.apply_chat_template([{"role": "user", "content": asked}], add_generation_prompt=True)
        hidden = model(torch.tensor([ids["input_ids"]]), output_hidden_states=True).hidden_states
        x = torch.cat([hidden[layer + 1][0, -1] for layer in (1, 0)]).detach().numpy()
        expected = x @ arrays[f"{probe}weight"] + arrays[f"{probe}bias"].item()
        assert found["logit"][count] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("repeats", [1, 5])
def test_an_unrelated_sentence_before_a_claim_changes_nothing(detector, tmp_path, repeats):
    sparing = edited(tmp_path, whole_context=False)
    found, alone = (
        sparing.check("We ordered pizza. Tin is a metal. It is soft. " * repeats),
        sparing.score(["Tin is a metal.", "It is soft."]),
    )
    assert found["logit"][1::3].tolist() == pytest.approx([alone["logit"][0]] * repeats, abs=1e-3)
    assert (found["logit"][2::3] - alone["logit"][1]).abs().min() > 0.01


def test_a_slot_in_the_users_text_stays_text(detector):
    rows = [InContext("{context} is {statement}.", "{statement} or {context}")]
    text = detector._lm.tokenizer.decode(detector._encode(rows)[0])
    assert text.count("{context}") == text.count("{statement}") == 2


def test_check_computes_the_shared_context_once(detector):
    lm, counts = bs.LanguageModel.load(MODEL), []
    lm.model.model.embed_tokens.register_forward_pre_hook(lambda _, args: counts.append(args[0].numel()))
    detector, text = bs.Detector.load(PROBE, lm), " ".join(f"Box {n} is in France." for n in range(20))
    assert len(detector.check(text)) == 20
    alone = len(detector._encode(["Box 10 is in France."])[0])
    assert sum(counts) <= len(lm.tokenizer(f"Context: {text}").input_ids) + 21 * alone


def test_score_reproduces_the_run_on_rewrites_in_context(detector):
    expected = pd.read_parquet(f"reports/tables/export/{MODEL}/rewrite_predictions.parquet")
    rows = expected[["id"]].merge(pd.read_parquet("activations/samples/export.parquet"))
    assert (rows["context"] != "").any()
    found = bs.Detector.load(PROBE).score(rows)["logit"]
    np.testing.assert_allclose(found, expected["exported_logit"], atol=0.02 * found.std())


def test_a_detector_without_skill_says_so_and_gives_no_probability(audited, detector):
    (verdict,) = (row for row in audited.json("reports/verdicts.json") if row["criterion"] == "export")
    assert verdict["verdict"] in ("no", "unclear") and "base rate" in verdict["reason"]
    for use in (
        lambda: detector.score(SENTENCES),
        lambda: detector.score(SENTENCES),
        lambda: detector.check(PARAGRAPH),
    ):
        with pytest.warns(UserWarning, match="Do not rely on this detector.*base rate"):
            rows = use()
        assert (rows["reason"] != "").all() and rows["p_true"].isna().all() and rows["logit"].notna().all()
    assert "base rate" in audited.run("beliefscope", "score", SENTENCES[0]).stderr


def test_only_a_judged_or_an_unsure_row_has_a_probability(skilled, tmp_path):
    texts = ["The city of Lyon is in France.", "Is Lyon in Peru?", "Lyon.", "Die Stadt Graz liegt in Polen."]
    with warnings.catch_warnings(action="error"):
        found = skilled.score(texts)
    assert found["reason"].tolist() == ["", "question", "fragment", "another language"]
    assert found["p_true"][0] == pytest.approx(0.01 + 0.98 * expit(found["logit"][0]), abs=1e-4)
    assert found["p_true"][1:].isna().all()
    unsure = edited(tmp_path / "unsure", beats_base_rate=True, sure_from=1).score(texts[:1])
    assert unsure.loc[0, ["p_true", "reason"]].tolist() == [pytest.approx(found["p_true"][0]), "unsure"]


def test_text_that_would_hide_a_false_sentence_can_be_flagged(detector, tmp_path):
    flagging = edited(tmp_path, flags=["repeats its context", "several sentences"])
    assert (
        flagging.check("Lyon is in Peru. Osaka is in Japan. Lyon is in Peru!")["reason"][2]
        == "repeats its context"
    )
    assert flagging.check("Boston is in the U.S. Lyon is in Peru.")["reason"].item() == "several sentences"
    old = edited(tmp_path / "old", format_version=2)
    assert (old.check(PARAGRAPH)["reason"] == "in a context").tolist() == [False, True, True]


def test_the_command_keeps_other_columns_and_summarises_the_judged_rows_apart(skilled, tmp_path, capsys):
    texts = [f"The city of {city} is in France." for city in ("Lyon", "Lima", "Nice")] + ["Is Lyon in Peru?"]
    table = {"id": ["007", "8", "9", "10"], "statement": texts, "label": [1, 0, 1, 0], "Reason": "=mine"}
    pd.DataFrame(table).to_csv(tmp_path / "rows.csv", index=False)
    for more in ([], ["--sentences"]):
        assert main(["score", str(tmp_path / "rows.csv"), "--probe", str(tmp_path / "probe"), *more]) == 0
        out, err = capsys.readouterr()
        found = pd.read_csv(io.StringIO(out), dtype=str, keep_default_na=False)
        assert found["id"].tolist() == table["id"] and set(found["Reason_input"]) == {"'=mine"}
        assert max(map(len, found["p_true"])) <= 5 and found["p_true"][3] == "" and "ignored" not in err
        assert "Judged 3 of 4 statement(s); the others are question: 1." in err
        accuracy = ((skilled.score(texts[:3])["p_true"] > 0.5) == [1, 0, 1]).mean()
        assert (f"with a label: 3 (67% are true). Accuracy {accuracy:.3f}" in err) == (not more)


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
        found = printed(capsys, tmp_path, *arguments)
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
    in_chat, alone = printed(capsys, tmp_path, tmp_path / "rows.jsonl")["logit"]
    expected = [detector.check(given)["logit"][0] for given in (CONVERSATION, PARAGRAPH)]
    assert [in_chat, alone] == pytest.approx(expected, abs=2e-3) and abs(in_chat - alone) > 1e-2
