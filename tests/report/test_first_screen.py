"""The answer, the caveats and the terminal summary, on worlds whose truth is known."""

import re
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
from gauntlet.trial import audit, default_params
from gauntlet.worlds import WORLDS, sharp_belief

from beliefscope.experiments.conclusions import conclusions
from beliefscope.experiments.probability import verdict as probability
from beliefscope.pipeline.stored_results import finding_of
from beliefscope.report import comparison
from beliefscope.report.findings import Finding, ModelResults
from beliefscope.report.opening import DOUBTS, HOLDS, opening
from beliefscope.report.summary import STANDING_CAVEATS, caveats, notices, table_rows
from beliefscope.report.terminal import headline
from beliefscope.report.terms import Reader, all_terms

EXPERIMENTS = default_params().experiments


def audited_world(name):
    world = replace(WORLDS[name], expected={"accuracy": ""})
    stages = audit(world, 0)
    findings = [finding_of(EXPERIMENTS[own], stages, ["residual", "heads"]) for own in stages]
    return ModelResults(
        name, {}, {stage: own.tables for stage, own in stages.items()}, findings, is_complete=False
    )


@pytest.mark.parametrize(
    ("world", "lead", "cause"),
    [
        ("believer", "Yes, as far as it was tested", "more than the wording explains"),
        ("likelihood", "In part", "may only read plausibility"),
        ("noise", "No sign of it", "chance is 0.50"),
        ("few", "This run cannot tell", "too few test statements"),
        ("word", "This run cannot tell", "the labels leak through the wording"),
    ],
)
def test_the_answer_follows_the_world(world, lead, cause):
    results = audited_world(world)
    found = opening(results)
    assert (
        found.lead == lead
        and cause in found.answer.lower()
        and "does not test whether the model uses" in found.untested
    )
    sample = results.table("probe", "reading_predictions").query("kind == 'residual' and role == 'test'")
    assert (
        "statements from the built-in facts" in found.data
        and f"those, {len(sample)} were held out" in found.data
    )
    assert caveats(results)[0].text.startswith("Trust no accuracy") == (world == "word")


def test_a_leak_is_the_first_caveat_even_without_accuracy():
    results = audited_world("word")
    first = caveats(replace(results, findings=results.findings[:1]))[0]
    assert results.findings[0].experiment == "probe" and "'anyway' and 'indeed'" in first.text


def test_a_comparison_merges_the_models_warnings_and_names_its_largest_clear_difference():
    models = [
        replace(
            with_verdicts([("all", f"It could be luck (p = 0.{p}).", "undermines", "luck")] if p else []),
            model=name,
        )
        for name, p in (("a", 0), ("b", 4), ("c", 7))
    ]
    shared = {
        "reference": "a",
        "measure": "test_accuracy",
        "description": "test accuracy",
        "kind": "heads",
        "setup": "",
        "is_prompted": False,
    }
    rows = [("b", -0.05, -0.08, -0.01, True), ("c", 0.12, -0.1, 0.3, False)]
    differences = pd.DataFrame(rows, columns=["model", "difference", "low", "high", "differs"]).assign(
        **shared, reference_setup=""
    )
    first, second, _ = comparison.caveats(models, differences)
    assert (first.text, first.model, second.section) == (
        "For b. It could be luck (p = 0.4). There is a warning of this kind for c too.",
        1,
        "",
    )
    assert "in heads, a is above b by 0.05 [0.01, 0.08]." in comparison.sentences(models, differences)[-1]
    assert "1. a  " in headline(models, differences)


def test_a_caveat_says_when_likelihood_does_as_well():
    assert any("likelihood alone" in caveat.text for caveat in caveats(audited_world("likelihood")))
    assert [caveat.text for caveat in caveats(audited_world("believer"))] == list(STANDING_CAVEATS)


def with_verdicts(warnings=(), **words):
    """Each value gives the verdict for layers and then, if it differs, that for heads. The warnings are Logic's."""
    findings = []
    for name, experiment in EXPERIMENTS.items():
        if experiment.sentences or name == "accuracy":
            both = (words.get(name, "yes").split() * 2)[:2]
            verdicts = pd.DataFrame(
                {"kind": ["residual", "heads"], "verdict": both, "reason": "Long.", "gist": "Short."}
            ).assign(
                sentence=list(map(experiment.sentence, both)), site="", evidence="", rows="", criterion=""
            )
            columns = ["kind", "warning", "severity", "topic"]
            own = pd.DataFrame(warnings if name == "logic" else (), columns=columns).assign(
                evidence="", rows=""
            )
            findings.append(Finding(name, name, "?", name != "accuracy", name, False, "", verdicts, own, []))
    return ModelResults("m", {}, {}, findings)


def test_a_plain_yes_needs_every_claim():
    assert opening(with_verdicts()).lead == "Yes"
    assert opening(with_verdicts(use="not_run")).lead == "Yes, as far as it was tested"
    assert opening(replace(with_verdicts(), is_complete=False)).lead == "Yes, as far as it was tested"
    assert opening(with_verdicts(use="unclear")).lead == "Yes, with limits"
    assert opening(with_verdicts(use="yes no")).lead == "Yes, with limits"


def test_each_claim_stands_under_its_own_verdict():
    results = with_verdicts(
        reliance="no", use="unclear yes", logic="no unclear", probability="unclear", robustness="partly"
    )
    lists = {heading: [claim.text for claim in claims] for heading, claims in opening(results).lists.items()}
    assert lists[HOLDS][0].endswith(
        "more than other pushes do. That is in heads; in layers the verdict is “unclear”."
    )
    assert [claim.section for claim in opening(results).lists[HOLDS]] == [
        "use",
        "uniformity",
        "export",
        "answers",
    ]
    assert lists[DOUBTS][0] == "The model's own answer does not depend on the truth direction."
    assert lists[DOUBTS][1].startswith("A probe is not shown to read “not”")
    sentences = [text for own in EXPERIMENTS.values() for text in own.sentences.values()]
    assert max(len(text.split()) for text in sentences) <= 20
    use = next(row for row in table_rows(results) if row.finding.experiment == "use")
    assert use.gists == ["In heads: Short.", "In layers: Short."]


def test_caveats_go_by_severity_and_each_warning_is_given_once():
    warnings = [
        *((kind, "A detail.", "detail", "detail") for kind in ("residual", "heads")),
        ("residual", "It is 0.4.", "limits", "size"),
        ("heads", "It is 0.3.", "limits", "size"),
        ("all", "A leak.", "undermines", "leak"),
    ]
    results = with_verdicts(warnings)
    assert [caveat.text for caveat in caveats(results)] == [
        "A leak.",
        "In layers: It is 0.4.",
        STANDING_CAVEATS[0],
    ]
    assert [notice.text for notice in notices(results)[2:]] == ["In heads: It is 0.3.", "A detail."]


def test_a_term_is_explained_once_and_only_as_a_whole_word():
    reader = Reader()
    assert [term.term for term in reader.new_terms("E at K sites, in the EU")] == ["Site", "K", "E"]
    assert reader.new_terms("E, e.g. of a site, and KLM") == []
    assert all(re.compile(term.pattern) and term.meaning.endswith(".") for term in all_terms())


def test_a_caveat_on_topics_names_the_probes_that_it_means():
    def unread_cities(rows, rng):
        return sharp_belief(rows, rng) * (rows["domain"] != "cities").to_numpy()

    tables = audit(replace(WORLDS["believer"], knows=unread_cities, expected={"accuracy": ""}), 0)
    (warning,) = tables["accuracy"].tables["warnings"].query("topic == 'unread topics'")["warning"]
    assert "'cities'" in warning and all(
        site in warning for site in tables["probe"].tables["reading"]["site"]
    )


@pytest.mark.parametrize(
    ("margin_low", "skill_low", "unproven", "blamed"),
    [
        (0.01, -0.01, "", "a guess from the logical form alone"),
        (-0.01, 0.01, "", "shuffled ones"),
        (0.01, 0.01, "negation, conjunction, disjunction", "shuffled ones in any one test"),
    ],
)
def test_probability_names_the_control_that_it_did_not_beat(margin_low, skill_low, unproven, blamed):
    figures = [
        "score",
        "margin",
        "margin_high",
        "brier",
        "form_only_brier",
        "violating_negations",
        "violating_compounds",
    ]
    lows = {"margin_low": margin_low, "skill_low": skill_low}
    row = SimpleNamespace(verdict="inconclusive", unproven=unproven, **lows, **dict.fromkeys(figures, 0.2))
    assert all(f"do not clearly beat {blamed};" in text for text in probability._rule(row)[1:])


def test_a_detector_that_is_reversed_on_negations_says_so_in_the_opening():
    stages = audit(replace(WORLDS["reworded_believer"], expected={"export": ""}), 0)
    forms = stages["export"].tables["held_out"]
    forms.loc[forms["form"] == "negation", ["accuracy", "low", "high"]] = 0.2, 0.15, 0.26
    stages["export"].tables.update(conclusions(EXPERIMENTS["export"], stages))
    results = ModelResults("m", {}, {}, [finding_of(EXPERIMENTS["export"], stages, ["residual"])])
    assert opening(results).lists[DOUBTS][0].text.endswith("but it is reversed on negations.")
