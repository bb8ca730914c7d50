"""Audits of adapters, hybrids, 16-bit models, and models that do not answer."""

import json
import shutil

import architectures
import numpy as np
import pytest
import synthetic
import tiny
from workspaces import SMALL

import beliefscope as bs
from beliefscope.activations import work

QUICK = {"accuracy": {"permutations": 19, "baselines": ["answer"]}}
STEERING = {key: SMALL[key] for key in ("use", "steer", "reliance")}


@pytest.mark.slow
def test_an_adapter_is_audited_as_its_merged_model_is(tiny_model, tmp_path, no_figures):
    tuned = tiny.with_lora(tiny.plain_model(tiny_model))
    tuned.save_pretrained(tmp_path / "adapter")
    names = [str(tmp_path / "adapter"), bs.LanguageModel(tuned, tiny.tokenizer()), str(tmp_path / "merged")]
    merged = tiny.with_lora(tiny.plain_model(tiny_model)).merge_and_unload()
    for part in (merged, tiny.tokenizer()):
        part.save_pretrained(names[2])
    folder = tmp_path / "audit"
    settings = {"extract": {"precision": "float32"}, "export": SMALL["export"]}
    results = bs.audit(names, synthetic.sheet(), only=["export"], folder=folder, params=settings)
    *adapters, expected = (
        bs.read_activations(name, bs.Site(2), workspace=folder)[1] for name in results.scorecard
    )
    assert len(adapters) == 2 and max(tiny.worst_error(x, expected) for x in adapters) < 1e-4
    assert f"an adapter on {tiny_model}" in results.report.read_text()
    alone, whole = (bs.Detector.load(f"{folder}/reports/exports/{names[n]}/probe") for n in (0, 2))
    np.testing.assert_allclose(*(d.score(["Tin is a metal."])["logit"] for d in (alone, whole)), atol=1e-3)
    with pytest.raises(bs.InputError, match="cannot be used with"):
        bs.Detector.load(f"{folder}/reports/exports/{names[0]}/probe", tiny_model)


@pytest.mark.filterwarnings("ignore:.*padded batches")
@pytest.mark.parametrize(("family", "layers"), [("lfm2", {1}), ("gemma4_text", {0, 1, 2, 3})])
@pytest.mark.slow
def test_a_hybrid_is_audited_at_the_heads_that_it_has(tmp_path, family, layers):
    architectures.save(tmp_path / "model", family)
    only = ["accuracy", "reliance", "use", "export"]
    results = bs.audit(
        tmp_path / "model", synthetic.sheet(), only=only, params=QUICK | STEERING, folder=tmp_path / "a"
    )
    assert set(results.table("probe", "sites").query("kind == 'heads'")["layer"]) == layers
    ran = results.verdicts.query("criterion in @only")
    assert len(ran) == 7 and "not_run" not in set(ran["verdict"])


@pytest.mark.slow
def test_a_16_bit_run_reports_its_drift_and_keeps_the_activations_of_version_1(
    tiny_model, tmp_path, monkeypatch, capsys, no_figures
):
    def audit():
        params = QUICK | {"model_options": {tiny_model: {"dtype": "bfloat16"}}}
        return bs.audit(tiny_model, synthetic.sheet(), only=["accuracy"], params=params, folder=tmp_path)

    with monkeypatch.context() as patch:
        patch.setattr(work, "HALF_PRECISION_LOGITS_VERSION", 1)
        drift = audit().table("probe", "precision")["drift"].item()
    assert 0 < drift < 0.3 and "runs on cpu, in bfloat16" in capsys.readouterr().err
    monkeypatch.setattr("beliefscope.lm.engine.drift_limit.DRIFT_LIMIT", drift / 2)
    (left_over := next(tmp_path.glob(".scratch/shards/*")) / "killed.partial").touch()
    shutil.rmtree(tmp_path / "reports/records")  # as an upgrade changes every stage's code
    with pytest.warns(UserWarning, match="In bfloat16, rounding"):
        page = audit().report.read_text()
    assert f"at most {drift:.3f} of the spread" in page and "In bfloat16, rounding" in page
    computed = {
        line.split(":")[0]
        for line in capsys.readouterr().err.splitlines()
        if "to compute" in line and ", 0 to" not in line
    }
    assert computed and "accuracy" not in computed and not left_over.exists()


@pytest.mark.parametrize("opening", ["<think>", "<|start|>assistant<|channel|>"])
def test_a_template_that_forces_thinking_is_not_measurable_and_is_not_searched(
    tiny_model, tmp_path, no_figures, opening
):
    params = {"model_options": {tiny_model: {"chat_template": "{{ messages[0].content }}" + opening}}}
    results = bs.audit(
        tiny_model, synthetic.sheet(), only=["use", "reliance"], params=params, folder=tmp_path
    )
    found = results.verdicts.query("criterion in ['use', 'reliance']")
    assert len(found) == 4 and found["reason"].str.match("Not measurable.*prefers").all()
    for stage in ("steer_search", "reliance"):
        assert (
            json.loads(next(tmp_path.glob(f"reports/tables/{stage}/**/tables.json")).read_text())["status"]
            == "unsupported"
        )
