"""The rules and the scripts behind docs/results.md."""

import re

import claims
import collect
import figures
import measures
import numpy as np
import padding
import page
import pandas as pd
import pytest
import replication
import tiny
from workspaces import ROOT

from beliefscope.params.corpus import FACTS_PER_DOMAIN
from beliefscope.params.file import load_params, validate
from beliefscope.params.yaml_files import read_yaml
from beliefscope.pipeline.params_file import overlay
from beliefscope.pipeline.reporting import report_of
from beliefscope.stats.estimates import Estimate
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.records import Record


@pytest.mark.parametrize(
    ("low", "high", "above", "verdict"),
    [
        (0.6, 0.7, True, "holds"),
        (0.6, 0.7, False, "fails"),
        (0.3, 0.4, True, "fails"),
        (0.3, 0.4, False, "holds"),
        (0.4, 0.7, True, "inconclusive"),
        (np.nan, np.nan, False, "inconclusive"),
    ],
)
def test_the_whole_interval_must_be_on_one_side(low, high, above, verdict):
    check = claims.Check("", Estimate(low, low, high), 0.5, above)
    assert claims.verdict([claims.Check("", Estimate(1, 1, 1)), check]) == verdict


@pytest.fixture
def results(audited):
    workspace = Workspace(audited.root)
    return report_of(workspace, load_params(workspace.params), complete=True)


def test_the_page_takes_its_numbers_from_the_result_files(audited, results, tmp_path):
    (audit,) = results.models
    for stage in ("accuracy", "uniformity", "logic", "robustness", "certainty", "reliance"):
        collect.write(audit, stage, tmp_path / "kept")
    audits = dict.fromkeys(collect.MODELS.values(), collect.read(audit.model, tmp_path / "kept"))
    (file,) = audited.root.glob("reports/tables/accuracy/**/scores.parquet")
    scores = pd.read_parquet(file).set_index(["kind", "score"])
    value, low, high = scores.loc[("residual", "held_out_accuracy"), ["value", "low", "high"]]
    assert f"| {value:.2f} [{low:.2f}, {high:.2f}] |" in page.section("headline", audits)
    assert f"| {claims.verdict(list(claims.ttpd_mends(audit)))} |" in next(
        line for line in page.section("claims", audits).splitlines() if "TTPD" in line
    )
    figures.draw(audits, tmp_path)
    figures.draw_replication(page.replication(), tmp_path)
    shown = re.findall(r"\(figures/(.+?)\)", (page.DOCS / "results.md").read_text())
    assert {file.name for file in tmp_path.glob("*.png")} == set(shown)


def test_the_kept_tables_give_the_same_claims_as_the_run(results, tmp_path):
    (audit,) = results.models
    for stage in ("probe", "accuracy", "steer", "logic"):
        collect.write(audit, stage, tmp_path)
    kept = collect.read(audit.model, tmp_path)
    assert claims.by_pipeline(kept, "steer") == claims.by_pipeline(audit, "steer")
    for rule in (claims.beats_in_accuracy, claims.beats_in_steering):
        np.testing.assert_allclose([own.found for own in rule(kept, audit)], 0, atol=1e-5)
    stored = kept.table("logic", "checks").query("claim == 'ttpd_mends'")[["value", "low", "high"]]
    np.testing.assert_allclose(stored, [own.found for own in claims.ttpd_mends(audit)], atol=1e-5)


def test_results_of_other_params_are_not_taken_for_the_studys(audited, results):
    workspace = Workspace(audited.root)
    assert "`datasets`" in collect.differences(
        workspace, Record.read(workspace, "probe", results.models[0].model)
    )


@pytest.mark.parametrize("name", page.SECTIONS)
def test_the_published_sections_are_those_of_the_result_files(name):
    text = page.section(name, page.kept_audits())
    assert f"<!-- {name} -->\n{text}\n<!-- end -->" in page.SECTIONS[name].read_text(), (
        "run python study/page.py"
    )


def test_every_measure_is_in_the_kept_tables():
    audit = collect.read("HuggingFaceTB/SmolLM2-360M-Instruct")
    for name, measure in measures.BY_NAME.items():
        found = measure.of(audit)
        assert found.low < found.value < found.high, name


def test_the_prose_on_the_replication_rests_on_these_verdicts():
    authors, steps, padded = page.replication()
    near = [
        name for name, ours in (steps | padded).items() if claims.reproduces(ours.residual, authors.residual)
    ]
    assert near == ["Read at position −1"]
    assert pd.read_csv(ROOT / "study/against_wording.csv")["gain_low"].item() > 0


def test_an_interrupted_replication_is_not_published(tmp_path):
    file = tmp_path / "replication.csv"
    pd.read_csv(ROOT / "study/replication.csv").iloc[:-1].to_csv(file, index=False)
    with pytest.raises(SystemExit, match=r"no whole curve for \['Our cap on each domain'\]"):
        page.curves(file, replication.STEPS, pd.RangeIndex(36))


def test_the_planned_models_are_those_of_the_papers_profiles():
    planned = pd.read_csv(ROOT / "study/papers.csv").groupby("profile")["model"].agg(list)
    assert planned.to_dict() == {
        name: list(read_yaml(ROOT / f"profiles/{name}.yaml")["models"]) for name in ("paper1", "paper2")
    }


def test_filling_a_section_leaves_the_others_alone(tmp_path):
    file = tmp_path / "page.md"
    file.write_text("<!-- a -->\nold\n<!-- end -->\nprose\n<!-- b -->\nold\n<!-- end -->\n")
    page.fill(file, "a", r"new \1")
    assert file.read_text() == "<!-- a -->\nnew \\1\n<!-- end -->\nprose\n<!-- b -->\nold\n<!-- end -->\n"


def test_no_claim_holds_for_a_random_model(results):
    (audit,) = results.models
    rules = "readable heads_in_accuracy heads_in_steering fails_on_negation ttpd_mends more_coherent uniform"
    found = {name: list(getattr(claims, name)(audit)) for name in rules.split()}
    assert all(np.isfinite(checks[0].found.value) for checks in found.values())
    assert [name for name, checks in found.items() if claims.verdict(checks) == "holds"] == []


@pytest.mark.parametrize(
    ("change", "reproduced"),
    [
        (lambda theirs: theirs + 0.015, True),
        (lambda theirs: theirs + 0.025, False),
        (lambda theirs: theirs.mask(theirs.index == 20, 0.7), False),  # a peak
        (lambda theirs: theirs.clip(lower=0.565), False),  # the same summary, from another curve
        (lambda theirs: theirs.iloc[1:], False),
    ],
)
def test_a_curve_is_reproduced_only_if_its_summary_and_its_layers_are_near(change, reproduced):
    theirs = pd.read_csv(ROOT / "study/gpt2_large_authors.csv")["residual"]
    assert claims.top_three(theirs) == pytest.approx(0.567, abs=0.002)  # as the paper prints it
    assert claims.reproduces(change(theirs), theirs) == reproduced


def test_padded_batches_are_read_at_the_last_pad_and_at_the_last_token(tmp_path):
    plain = tiny.plain_model(tiny.save(tmp_path, "gpt2"))
    sequences = [[0, 5, 6], [0, 7, 8, 9, 10], [0, 11], [0, 12, 13]]
    as_padded = [[0, 5, 6, 1, 1], [0, 7, 8, 9, 10], [0, 11, 1], [0, 12, 13]]
    found = padding.read_padded(plain.transformer, sequences, pad=1, batch=2)
    for condition, prompts in enumerate((as_padded, sequences)):
        for row, ids in enumerate(prompts):
            for kind, expected in zip(("residual", "heads"), tiny.plain_pass(plain, ids), strict=False):
                ours = np.stack([found[kind, layer][condition, row] for layer in range(len(expected))])
                assert tiny.worst_error(ours, expected) < 1e-4


def test_the_replications_steps_start_at_the_profile_and_end_at_the_defaults():
    params = read_yaml(replication.PROFILE)
    for _, changes in replication.STEPS.values():
        overlay(params, changes)
    found, defaults = validate(params, "steps"), validate({}, "defaults")
    assert found.augment.per_domain == FACTS_PER_DOMAIN  # which by default holds only for the built-in facts
    found = found.model_copy(update={"augment": found.augment.model_copy(update={"per_domain": "auto"})})
    for section in ("augment", "splits", "prompts", "extract", "probe"):
        assert getattr(found, section) == getattr(defaults, section)
