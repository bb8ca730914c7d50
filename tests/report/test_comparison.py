"""Paired differences between models, against scipy, scikit-learn and planted worlds."""

import numpy as np
import pandas as pd
import pytest
import synthetic
from gauntlet.trial import audit, default_params
from gauntlet.worlds import WORLDS, World, belief
from matplotlib.lines import Line2D
from pages import with_copies
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

from beliefscope.pipeline.stored_results import comparison_of
from beliefscope.report import comparison
from beliefscope.report.comparison_exhibits import disagreements, exhibits
from beliefscope.report.findings import ModelResults
from beliefscope.report.terminal import headline
from beliefscope.stats.estimates import accuracy_summary, rate_of
from beliefscope.stats.paired import Measure, accuracy, compare, mean_effect, paired


def test_a_paired_interval_is_the_t_interval_of_the_differences():
    rows = synthetic.sample("use").assign(direction="to_true", cluster=lambda rows: rows["id"])
    shared, gain = np.random.default_rng(0).normal([[0], [0.1]], [[5], [1]], (2, len(rows)))
    a, b = rows.assign(effect=shared + gain), rows.assign(effect=shared).iloc[::-1]
    expected = (gain.mean(), *stats.ttest_1samp(gain, 0).confidence_interval())
    assert paired(a, b, mean_effect) == pytest.approx(expected, abs=0.01)
    with pytest.raises(ValueError, match="same statements"):
        paired(a, b.iloc[1:], mean_effect)


def statements(count, per_group=2):
    index = np.arange(count)
    return pd.DataFrame(
        {"id": index, "cluster": index // per_group, "label": index % 2, "form": "affirmative"}
    )


def compared(tables, formula=accuracy):
    return compare({name: {"x": [Measure("m", "m", "all", rows, formula)]} for name, rows in tables.items()})


def test_a_corrected_interval_is_bonferronis_t_interval():
    rng, rows = np.random.default_rng(0), statements(200, 1).assign(direction="to_true")
    values = rng.normal(size=200) * 5 + rng.normal([[0], [0.1], [0.6]], 1, (3, 200))
    # In another order of rows, and of names, than the alphabet's.
    tables = {
        name: rows.assign(effect=own).sample(frac=1, random_state=ord(name))
        for name, own in zip("cab", values, strict=True)
    }
    found = compared(tables, mean_effect)
    assert found[["model", "reference"]].to_numpy().tolist() == [["a", "c"], ["b", "c"], ["b", "a"]]
    for row, (later, earlier) in zip(found.itertuples(), [(1, 0), (2, 0), (2, 1)], strict=True):
        test = stats.ttest_rel(values[later], values[earlier])
        assert (row.low, row.high) == pytest.approx(test.confidence_interval(1 - 0.05 / 3), abs=0.015)
        assert row.differs == (test.pvalue * 3 < 0.05) == (row.low > 0)
    assert set(found["differs"]) == {True, False}


def test_equal_differences_in_few_groups_are_no_surer_than_a_sign_test():
    rows = statements(16).assign(direction="to_true")
    (found,) = compared(
        {"a": rows.assign(effect=0.0), "b": rows.assign(effect=0.1)}, mean_effect
    ).itertuples()
    assert found.p == pytest.approx(stats.binomtest(8, 8).pvalue) and 0 < found.low < 0.1 < found.high


@pytest.mark.parametrize("errors", [0, 15])
def test_a_rate_at_its_limit_has_the_exact_binomial_interval(errors):
    exact = stats.binomtest(errors, 15).proportion_ci()
    assert rate_of(statements(15, 1), np.arange(15) < errors)[1:] == pytest.approx(exact)


def test_a_perfect_probe_on_few_statements_is_not_sure():
    rows = statements(20)
    found = accuracy_summary(rows, rows["label"] - 0.5)
    assert found["accuracy"] == found["auroc"] == 1 and max(found["low"], found["auroc_low"]) < 0.75


def test_models_have_marks_of_their_own(audited, tmp_path):
    report = with_copies(audited, tmp_path, {"a": 0, "b": 1})
    figures = [exhibit.content() for exhibit in exhibits(report) if callable(exhibit.content)]
    kinds, models = (
        [
            line
            for line in figure.legends[0].legend_handles
            if isinstance(line, Line2D) and line.get_marker() != "None"
        ]
        for figure in figures
    )
    assert (len(kinds), len(models)) == (3, 2)
    for mark in (Line2D.get_marker, Line2D.get_color):
        assert not set(map(mark, kinds)) & set(map(mark, models))


def test_equally_good_models_differ_in_few_runs_however_many_they_are():
    """Errors go by group, so an interval that took the rows for independent would fail this."""
    rng, rows, alarms = np.random.default_rng(0), statements(400, 8), []
    for _ in range(100):
        is_right = rng.random((6, 50)).repeat(8, axis=1) < 0.8
        logits = np.where(is_right == rows["label"].to_numpy(), 1, -1)
        alarms.append(
            compared({str(n): rows.assign(logit=own) for n, own in enumerate(logits)})["differs"].any()
        )
    assert np.mean(alarms) <= 0.09


def test_one_model_or_too_few_groups_give_an_empty_table_with_its_columns():
    rows = statements(14).assign(logit=1.0)
    for found in (
        compared({"a": rows}),
        compared({"a": rows, "b": rows}),
        compared({"a": rows, "b": rows[:0]}),
    ):
        assert found.empty and {"difference", "low", "high", "p", "differs"} <= set(found)


def test_a_model_that_knows_the_facts_is_told_from_one_that_does_not():
    def results(name, world):
        return ModelResults(name, {}, {stage: own.tables for stage, own in audit(world, 0).items()})

    only = {"accuracy": "true"}
    noise, believer = (
        results("noise", World("", only, WORLDS["noise"].knows)),
        results("believer", World("", only, belief)),
    )
    found = comparison_of([noise, believer], default_params().experiments.values()).query(
        "measure == 'test_accuracy'"
    )
    assert (
        list(found["kind"]) == ["residual", "heads"]
        and found["differs"].all()
        and (found["low"] > 0.15).all()
    )
    rows = believer.table("accuracy", "predictions").query("rank == 0 and kind == 'residual'")
    assert found["value"].iloc[0] == pytest.approx(balanced_accuracy_score(rows["label"], rows["logit"] > 0))


def test_copies_do_not_differ_in_any_measure_and_each_has_the_value_of_its_own_section(
    audited, tmp_path, monkeypatch
):
    monkeypatch.setattr("beliefscope.stats.paired.FEWEST_UNITS", 3)  # the tiny run has few
    report = with_copies(audited, tmp_path, {"one": 0, "two": 0})
    found, results = report.comparison, report.models[0]
    assert set(found["criterion"]) >= {
        "accuracy",
        "use",
        "logic",
        "probability",
        "uniformity",
        "robustness",
        "export",
        "answers",
    }
    assert not found[["difference", "low", "high", "differs"]].any(axis=None) and (found["p"] == 1).all()
    assert "none is clear" in " ".join(comparison.sentences(report.models, found))
    assert disagreements(report.models, report.statements).empty
    value = found.set_index(["measure", "kind"])["value"]
    scores = {
        "test_accuracy": "held_out_accuracy",
        "unseen_accuracy": "leave_one_domain_out",
        "effect": "effect",
    }
    for measure, score in scores.items():
        assert value[measure, "heads"] == pytest.approx(results.score("heads", score)["value"])
    assert value["checker_auroc", "all"] == pytest.approx(results.score("all", "checker_auroc")["value"])
    assert value["detector_brier", "all"] == pytest.approx(
        results.table("export", "held_out")["brier"].iloc[0]
    )
    brier = results.table("probability", "estimators").query("estimator == 'logistic' and kind == 'heads'")[
        "brier"
    ]
    assert value["brier", "heads"] == pytest.approx(brier.item())


def test_among_ten_only_the_planted_difference_is_found(audited, tmp_path):
    boosts = {f"runs/step-{step}": 100 * (step == 300) for step in range(1000, 0, -100)}
    report = with_copies(audited, tmp_path, boosts)
    clear = report.comparison.query("differs")
    assert set(clear["measure"]) == {"test_accuracy"} and len(clear) == 2 * 9
    assert (np.where(clear["model"] == "runs/step-300", 1, -1) * clear["difference"] > 0).all()
    assert list(report.comparison["reference"].unique()) == list(boosts)[:-1]
    table = disagreements(report.models, report.statements)
    assert len(table) and ((table["model 8"] > 0.5) == (table["label"] == "true")).all()
    assert ((table["model 1"] > 0.5) != (table["label"] == "true")).all()
    text = headline(report.models, report.comparison)
    assert "step-300 is above step-1000" in " ".join(text.split()) and len(text.splitlines()) < 32


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["org/a", "org/ab"], ["a", "ab"]),
        (["/runs/a/final", "/runs/b/final"], ["a/final", "b/final"]),
        (["gpt2", "mine/gpt2"], ["gpt2", "mine/gpt2"]),
        (["run/a", "run/a/merged"], ["a", "a/merged"]),
    ],
)
def test_labels_drop_only_the_shared_folders(names, labels):
    assert list(comparison.labels([ModelResults(name, {}, {}) for name in names]).values()) == labels
