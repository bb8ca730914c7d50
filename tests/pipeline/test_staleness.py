"""Results know what made them."""

import re
import shutil
import warnings
from dataclasses import replace
from functools import partial

import pytest
import tiny
import torch
from workspaces import MODEL, NO_FIGURES

import beliefscope as bs
from beliefscope.cli.main import main
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.params.file import load_params

PROBE, STEERING, RELIANCE, CHECKER = (
    f"reports/exports/{MODEL}/{name}" for name in ("probe", "steering", "reliance", "checker")
)


@pytest.fixture
def workspace(audited, tmp_path, monkeypatch):
    copy = audited.copy(tmp_path)
    monkeypatch.chdir(copy.root)
    return replace(copy, env=NO_FIGURES)


def load_all():
    bs.Detector.load(PROBE)
    bs.load_steering(STEERING, 1)
    bs.load_scaling(RELIANCE)


def flip_labels(workspace):
    path = workspace.root / "data/mine.csv"
    path.write_text(re.sub(r"pins\.,([01])", lambda found: f"pins.,{1 - int(found[1])}", path.read_text()))


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"model_options": {MODEL: {"source": "gpt2"}}}, r"`model_options\.source`"),
        ({"export": {"enabled": False}}, r"`export\.enabled`"),
        ({"splits": {"seed": 1}}, r"`splits\.seed`"),
        ({"probe": {"C": 0.5}}, r"`probe\.C`"),
        ({"export": {"max_error": 0.3}}, r"`export\.max_error`"),
        ({"models": ["gpt2"]}, "`models`"),
    ],
)
def test_an_export_says_which_params_have_changed(workspace, changes, named):
    workspace.set(changes)
    with pytest.warns(UserWarning, match=f"probe is out of date.*{named}"):
        bs.Detector.load(PROBE)


@pytest.mark.parametrize(
    "changes", [{"extract": {"layers": [0]}}, {"probe": {"forms": ["affirmative", "negation"]}}]
)
def test_every_export_notices_the_params_of_the_stages_before_it(workspace, changes):
    workspace.set(changes)
    with pytest.warns(UserWarning, match=f"out of date.*`{next(iter(changes))}\\.") as caught:
        load_all()
    assert len(caught) == 3


@pytest.mark.slow
def test_changed_labels_are_noticed_at_every_point_of_an_unfinished_run(workspace):
    workspace.set({"logic": {"seeds": 2}, "runtime": {"pack_size": 99}})  # on which no export depends
    with warnings.catch_warnings(action="error", category=UserWarning):
        load_all()
    flip_labels(workspace)
    for done, named in (
        (None, "data/mine.csv"),
        ("augment", "statements.parquet"),
        ("sample", "export.json"),
    ):
        if done:
            workspace.run("dvc", "repro", done)
        with pytest.warns(UserWarning, match="out of date") as caught:
            load_all()
        assert len(caught) == 3 and named in str(caught[0].message)
    assert (
        "warning: This exported probe is out of date"
        in workspace.run("beliefscope", "score", "Tin is.").stderr
    )


@pytest.mark.parametrize("export", [PROBE, STEERING, RELIANCE])
def test_zeroed_bytes_fail_the_checksum(workspace, export):
    path = next((workspace.root / export).glob("*.safetensors"))
    content = path.read_bytes()
    path.unlink()
    path.write_bytes(content[:-16] + bytes(16))
    with pytest.raises(bs.InputError, match=f"{path.name} does not match the checksum"):
        load_all()


@pytest.mark.filterwarnings("ignore:Do not rely")  # a random model's detector has no skill
@pytest.mark.parametrize("change", ["adapter", "weights", "dtype"])
def test_an_export_refuses_a_model_that_was_changed_in_memory(workspace, tmp_path, change):
    lm = bs.LanguageModel.load(MODEL, device="cpu")
    detector, checker = bs.Detector.load(PROBE, lm), bs.AnswerChecker.load(CHECKER, lm)
    with bs.intervene(lm.model, bs.load_steering(STEERING, 5, k=1)):
        detector.score(["Tin is a metal."])
    if change == "adapter":
        tiny.with_lora(lm.model, target_modules=["q_proj", "v_proj"])
    elif change == "weights":
        lm.model.load_state_dict(tiny.plain_model(tiny.save(tmp_path / "other", seed=1)).state_dict())
    else:
        lm.model.to(torch.bfloat16)
    for use in (
        lambda: detector.score(["Tin is."]),
        lambda: checker.ask(["Why?"]),
        lambda: bs.Detector.load(PROBE, lm),
    ):
        with pytest.raises(
            bs.InputError, match=r"(changed since it was loaded|with it in bfloat16).*force=True"
        ):
            use()
    assert bs.Detector.load(PROBE, lm, force=True).score(["Tin is a metal."])["logit"].notna().all()


def test_directions_know_their_weights(workspace, tmp_path):
    own = shutil.copytree(MODEL, tmp_path / "renamed")
    other = bs.LanguageModel.load(tiny.save(tmp_path / "other", seed=1), device="cpu")
    for load in (partial(bs.load_steering, STEERING, 1, k=1), partial(bs.load_scaling, RELIANCE)):
        for dtype in (torch.float32, torch.bfloat16, torch.float16):
            with (
                warnings.catch_warnings(action="error"),
                bs.intervene(tiny.plain_model(own).to(dtype), load()),
            ):
                pass
        for model in (other.model, tiny.with_lora(tiny.plain_model(own))):
            with pytest.raises(bs.InputError, match="other weights"), bs.intervene(model, load()):
                pass
        with pytest.raises(bs.InputError, match="other weights"):
            other.next_token_probabilities(["A"], [1], [load()])
        before, after = other.next_token_probabilities(["A"], [1], [bs.Intervention({}), load(force=True)])
        assert before != after


def test_an_amplification_edits_only_where_it_was_fitted(workspace):
    about, lm = workspace.json(f"{RELIANCE}/reliance.json"), bs.LanguageModel.load(MODEL, device="cpu")
    encoder, edit = Encoder(lm.tokenizer, about["chat_template"]), bs.load_scaling(RELIANCE, 50)
    fitted = torch.tensor(encoder.encode(about["prompt"], ["Tin is a metal."], chat=True))
    options = {
        "max_new_tokens": 2,
        "do_sample": False,
        "output_logits": True,
        "return_dict_in_generate": True,
    }
    with bs.intervene(lm.model, edit):
        edited = lm.model.generate(fitted, use_cache=False, **options)
        for ids in (
            lm.tokenizer("Write a sentence about autumn", return_tensors="pt").input_ids,
            fitted[:, :-1],
        ):
            for call in (lm.model, partial(lm.model.generate, max_new_tokens=1)):
                with pytest.raises(bs.InputError, match="was fitted at the last token of the prompt"):
                    call(ids)
    with pytest.raises(bs.InputError, match="was fitted at the last token"):
        lm.next_token_probabilities(["Write a sentence about autumn"], [1], [edit])
    with bs.intervene(lm.model, bs.load_scaling(RELIANCE, 50, force=True)):
        everywhere = lm.model.generate(fitted, use_cache=False, **options)
    torch.testing.assert_close(edited.logits[0], everywhere.logits[0])
    assert not torch.allclose(edited.logits[0], lm.model(fitted).logits[:, -1], atol=1e-3)
    assert not torch.allclose(edited.logits[1], everywhere.logits[1], atol=1e-3), "a new token is left alone"


@pytest.mark.slow
def test_replaced_weights_stop_a_plain_run_and_absent_ones_do_not(workspace):
    shutil.rmtree(MODEL)
    assert workspace.stages("repro") == set()
    tiny.save(workspace.root / MODEL, seed=1)
    done = workspace.run("dvc", "repro", check=False)
    assert done.returncode and "have changed since they were identified" in done.stderr
    workspace.run("dvc", "repro", "--force", "--single-item", "identify")
    workspace.run("dvc", "repro", "verify")
    with pytest.warns(UserWarning, match="the model's weights"):
        bs.load_steering(STEERING, 1)


def test_a_bad_second_model_stops_the_run_before_the_first_extracts(workspace):
    tiny.save(workspace.root / "models/second")
    (workspace.root / "models/second/tokenizer.json").write_text("{}")
    workspace.set({"models": [MODEL, "models/second"], "prompts": {"accuracy": "Well? {statement}"}})
    done = workspace.run("dvc", "repro", f"extract@{MODEL}", check=False)
    assert "Cannot load the tokenizer" in done.stderr and "stages/extract.py" not in done.stdout


@pytest.mark.slow
def test_another_runs_scorecard_goes_even_when_dvc_has_this_one_cached(workspace):
    workspace.set({"uniformity": {"enabled": False}})
    workspace.run("dvc", "repro")
    assert workspace.json("reports/scorecard.json")[MODEL]["heads"]["uniformity"] is None
    workspace.set({"uniformity": {"enabled": True}})
    workspace.run("dvc", "repro", "probe_report")
    assert not any(
        (workspace.root / "reports" / name).exists() for name in ("scorecard.json", "verdicts.json")
    )


def test_check_describes_the_model_and_gives_plan_its_speed(workspace, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("beliefscope.activations.speeds.cache_folder", lambda: tmp_path)
    monkeypatch.setattr("beliefscope.pipeline.checking.MOST_ROUNDS", 2)
    assert main(["plan"]) == 0 and "going by the device's matrix rate" in capsys.readouterr().out
    assert main(["check", MODEL]) == 0
    found = {line[:12].strip(): line[13:] for line in capsys.readouterr().out.splitlines()}
    assert (found["Device"], found["Dtype"], found["Layers"]) == ("cpu", "float32", "3, of width 32")
    assert found["Heads"] == "4 of size 12 in 3 of the layers" and found["Batching"].startswith("packed")
    assert re.fullmatch(r"chat [.\d]+, plain [.\d]+, few-shot [.\d]+", found["Answer mass"])
    assert (
        main(["plan"]) == 0 and f"At {found['Speed'].split()[0]} tokens a second" in capsys.readouterr().out
    )
    assert main(["check", MODEL, "--dtype", "bfloat16"]) == 0
    assert re.search(r"Drift .*\d.* spread between statements", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("native", "dtype", "offered"), [(True, "auto", True), (True, "bfloat16", False), (False, "auto", False)]
)
def test_check_offers_bfloat16_on_a_cpu_that_has_it(
    workspace, tmp_path, monkeypatch, capsys, native, dtype, offered
):
    monkeypatch.setattr("beliefscope.activations.speeds.cache_folder", lambda: tmp_path)
    monkeypatch.setattr("beliefscope.pipeline.checking.MOST_ROUNDS", 1)
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: native)
    assert main(["check", MODEL, "--dtype", dtype]) == 0
    printed = capsys.readouterr().out
    assert ("--dtype bfloat16" in printed) == offered
    assert re.search(r"Dtype +(\w+)", printed)[1] == dtype.replace("auto", "float32")


def test_the_documented_way_to_set_an_option_of_a_model_with_a_slash(workspace):
    workspace.run(
        "dvc",
        "exp",
        "run",
        "-S",
        "++model_options={org/name-1.5B: {dtype: float32}}",
        "-S",
        "models=[org/name-1.5B]",
        "fingerprint",
    )
    assert load_params().options("org/name-1.5B").dtype == "float32"
