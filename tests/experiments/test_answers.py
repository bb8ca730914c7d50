"""Answers on planted data, against scikit-learn and against known error rates."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import synthetic
import tiny
from gauntlet.answering import answered
from gauntlet.trial import audit_answers, default_params
from gauntlet.worlds import WORLDS
from scipy.stats import binom
from sklearn.metrics import brier_score_loss, roc_auc_score

import beliefscope as bs
from beliefscope.cli.ask import _summarise
from beliefscope.corpus.questions.marking import LABELS
from beliefscope.errors import InputError
from beliefscope.experiments.answers.abstention import choose_threshold
from beliefscope.experiments.answers.analysis import outcomes, probe_answers
from beliefscope.experiments.answers.exhibits import _share_right
from beliefscope.experiments.answers.markers import accuracy_by_marker, flags_by_marker, paired
from beliefscope.experiments.answers.own_marks import OwnMarks
from beliefscope.experiments.answers.params import AnswersParams
from beliefscope.experiments.answers.rows import marked
from beliefscope.experiments.answers.unmarked import auroc_range, for_review
from beliefscope.experiments.answers.verdict import _rule, warnings
from beliefscope.params.corpus import SplitParams

WORLD, PARAMS = WORLDS["knows_its_errors"].answering, default_params(answers={"max_error": 0.2})


@pytest.fixture(scope="module")
def planted():
    asked, stores = answered(WORLD, np.random.default_rng(0))
    rows = marked(asked, SplitParams())
    return rows, stores, probe_answers(stores, rows, PARAMS.answers, 5)


def test_the_figures_equal_those_of_scikit_learn(planted):
    *_, trained = planted
    rows = (
        trained.tables["predictions"].query("role != 'develop'").assign(checker=lambda own: own["p_correct"])
    )
    found = trained.tables["signals"].set_index("signal")["auroc"]
    assert found.to_dict() == pytest.approx(
        {name: roc_auc_score(rows["label"], rows[name]) for name in found.index}
    )
    assert found["checker"] > found["after_residual"] > found["log_probability"] > found["before_residual"]
    figures, test = trained.tables["checker"].iloc[0], rows.query("role == 'test'")
    given = test[(test["p_correct"] >= trained.threshold) & ~test["far"]]
    assert figures["brier"] == pytest.approx(brier_score_loss(rows["label"], rows["p_correct"]))
    assert (figures["coverage"], figures["error"]) == pytest.approx(
        (len(given) / len(test), 1 - given["label"].mean())
    )
    assert figures["calibration_error"] < 0.08 and figures["coverage"] > 0.4


@pytest.mark.parametrize(("role", "moves_threshold"), [("test", False), ("tune", True)])
def test_no_held_out_label_has_a_part_in_the_checker(planted, role, moves_threshold):
    rows, stores, trained = planted
    flipped = rows.assign(label=rows["label"].where(rows["role"] != role, 1 - rows["label"]))
    other = probe_answers(stores, flipped, PARAMS.answers, 5)
    np.testing.assert_equal(other.checker.to_arrays(), trained.checker.to_arrays())
    assert other.threshold == (None if moves_threshold else trained.threshold)


def test_a_set_for_transfer_is_tested_but_for_the_subjects_of_training(planted):
    rows, stores, _ = planted
    is_other = rows["question"].str.contains("atomic")
    sets = np.select([is_other, rows["domain"] == "cities"], ["numbers", "cities"], "rest")
    rows = marked(rows.assign(dataset=sets, for_training=~is_other), SplitParams())
    tables = probe_answers(stores, rows, PARAMS.answers, 5).tables
    unseen = rows[is_other & ~rows["group"].isin(rows.query("role == 'develop'")["group"])]
    assert 0 < len(unseen) < is_other.sum()
    assert set(tables["signals"].query("tested_on == 'numbers'")["rows"]) == {len(unseen)}
    assert len(tables["transfer"]) == 6 and (tables["transfer"]["auroc"] > 0.75).all()


@pytest.mark.parametrize("repeats", [1, 5])
@pytest.mark.parametrize(("max_error", "confidence"), [(0.1, 0.9), (0.2, 0.9), (0.3, 0.7)])
def test_the_threshold_keeps_its_error_rate_as_often_as_it_promises(max_error, confidence, repeats):
    """P(correct) is uniform and calibrated, so the true error rate above t is (1 − t) ÷ 2. A group's rows are copies."""
    rng, trials = np.random.default_rng(0), 100

    def drawn():
        p = rng.random(1000)
        rows = pd.DataFrame(
            {"p_correct": p, "label": (rng.random(1000) < p).astype(int), "cluster": range(1000)}
        )
        return pd.concat([rows] * repeats).assign(id=range(1000 * repeats))

    found = np.array(
        [choose_threshold(drawn(), drawn(), max_error, confidence) for _ in range(trials)], dtype=float
    )
    assert ((1 - found) / 2 > max_error).sum() <= binom.ppf(0.95, trials, 1 - confidence)
    assert np.isfinite(found).mean() > 0.4, "never to answer would keep the promise too"


def test_a_few_large_groups_of_hard_questions_do_not_break_the_promise():
    """One subject in 20 has 20 questions, 30% of them wrong whatever P(correct) says. No threshold is right."""
    rng = np.random.default_rng(0)

    def drawn():
        sizes = np.where(rng.random(400) < 0.05, 20, 1)
        is_wrong = rng.random(sizes.sum()) < np.repeat(np.where(sizes > 1, 0.3, 0.02), sizes)
        columns = {
            "p_correct": rng.random(sizes.sum()),
            "label": 1 - is_wrong,
            "cluster": np.repeat(range(400), sizes),
        }
        return pd.DataFrame(columns).assign(id=range(sizes.sum()))

    assert sum(choose_threshold(drawn(), drawn(), 0.1, 0.9) is not None for _ in range(50)) <= 5


@pytest.mark.parametrize(
    ("high", "rows", "word"), [(0.59, 300, "no"), (0.61, 300, "unclear"), (0.59, 60, "unclear")]
)
def test_no_needs_an_interval_that_rules_a_useful_probe_out(high, rows, word):
    coin = pd.Series({"auroc": 0.52, "auroc_low": 0.45, "auroc_high": high, "rows": rows})
    assert _rule(coin, coin, pd.DataFrame())[0] == word


def test_too_few_answers_get_no_verdict_and_keep_their_marks():
    tables = audit_answers(replace(WORLD, questions=60), 0, PARAMS)["answers"].tables
    assert set(tables["verdict"]["verdict"]) == {"not_run"} and tables["marking"]["rows"].item() == 60
    assert tables["verdict"]["reason"].str.startswith("Too few wrong answers").all()


def test_an_error_rate_that_cannot_be_shown_is_said_and_nothing_is_answered():
    tables = audit_answers(WORLD, 0, default_params(answers={"max_error": 0.01}))["answers"].tables
    assert tables["predictions"]["abstain"].all() and tables["checker"]["coverage"].item() == 0
    assert tables["warnings"]["warning"].str.contains("No threshold is shown").any()


def test_markers_are_compared_with_the_same_questions():
    n = np.arange(100)
    plain = pd.DataFrame({"id": n, "outcome": np.where(n < 60, "right", "wrong")})
    # 100% turns 20 answers wrong, which the probe sees, and 0% lowers every logit and gets 10 refusals.
    parts = {
        0: np.select([n < 10, n < 60], ["refusal", "right"], "wrong"),
        100: np.where((n >= 20) & (n < 60), "right", "wrong"),
    }
    rows = pd.concat(
        pd.DataFrame(
            {
                "id": n + 100 * percent,
                "question_id": n,
                "cluster": n,
                "marker": str(percent),
                "outcome": outcome,
                "form": "affirmative",
            }
        )
        for percent, outcome in parts.items()
    ).reset_index(drop=True)
    rows["label"] = rows["outcome"].map({"right": 1, "wrong": 0})
    rows = rows.assign(
        probe=2 * rows["label"] - 1 - 9 * (rows["marker"] == "0"), log_probability=0.0, checker=0.5
    )
    accuracy, flags = (
        accuracy_by_marker(paired(plain, rows)),
        flags_by_marker(paired(plain, rows)).set_index("marker"),
    )
    np.testing.assert_allclose(
        accuracy[["accuracy", "change", "unanswered"]], [[0.5, -0.1, 0.1], [0.4, -0.2, 0]]
    )
    assert flags.loc["100", ["turned", "stayed", "flagged_turned", "flagged_stayed"]].tolist() == [
        20,
        40,
        1,
        0,
    ]
    assert flags.loc[["100", "any"], "probe"].tolist() == [1, 1] and np.isnan(flags.loc["0", "probe"])
    assert flags.loc["100", "log_probability"] == 0.5


def with_unsure_answers(asked, every):
    """Leaves the marking to the rules, and hedges one answer in `every`."""
    is_hedged = np.arange(len(asked)) % every == 0
    return asked.assign(
        answer=asked["answer"].mask(is_hedged, "maybe " + asked["answer"]),
        label=asked["label"].mask(is_hedged),
    )


def test_unsure_answers_are_in_no_figure_and_are_counted_listed_and_warned_of():
    asked, stores = answered(WORLD, np.random.default_rng(0))
    rows = marked(with_unsure_answers(asked, 4), SplitParams())
    is_unsure = rows["outcome"] == "unsure"
    assert is_unsure.sum() == 142 and rows.loc[is_unsure, "label"].isna().all()
    tables, without = (
        probe_answers(stores, own, PARAMS.answers, 5).tables for own in (rows, rows[~is_unsure])
    )
    for name in ("signals", "checker"):
        pd.testing.assert_frame_equal(tables[name], without[name])
    tables["marking"], without["marking"] = outcomes(rows), outcomes(rows[~is_unsure])
    assert tables["marking"]["unsure"].item() == len(for_review(rows)) == 142
    assert {"unmarked answers", "unmarked answers and the AUROC"} <= {own.topic for own in warnings(tables)}
    assert not [own for own in warnings(without) if "unmarked" in own.topic]


def test_the_range_of_the_auroc_is_that_of_all_ways_to_mark_the_rest():
    scores = pd.Series(np.random.default_rng(0).integers(0, 9, 14))
    known = [0, 1, 1, 0, 1, 1, 0, 1, 0]
    areas = [roc_auc_score([*known, *rest], scores) for rest in product((0, 1), repeat=5)]
    assert auroc_range(pd.Series([*known, *[np.nan] * 5]), scores) == pytest.approx((min(areas), max(areas)))


def test_an_unmarked_answer_counts_as_neither_right_nor_wrong_under_a_marker_or_in_the_share_right():
    plain = pd.DataFrame({"id": range(4), "outcome": ["right", "right", "unsure", "wrong"]})
    rows = pd.DataFrame({"question_id": range(4), "outcome": ["right", "unfinished", "right", "refusal"]})
    rows = rows.assign(
        id=range(4), marker="0", cluster=range(4), form="affirmative", label=rows["outcome"].map(LABELS)
    )
    found = accuracy_by_marker(paired(plain, rows)).iloc[0]
    assert found[["accuracy", "without", "change", "unmarked", "rows"]].tolist() == [0.5, 0.5, 0, 2, 2]
    tables = {"marking": pd.DataFrame(), "markers": found.to_frame().T}
    assert "anything from 25% to 75%" in next(warnings(tables)).warning
    assert _share_right(rows)(np.ones(4)) == pytest.approx(2 / 3)


def own_marks(tmp_path, lines):
    (tmp_path / "marks.csv").write_text("\n".join(["question,answer,label", *lines]), encoding="utf-8")
    return OwnMarks.of(AnswersParams(marks="plugins/marks.csv"), tmp_path)


def test_the_file_of_marks_comes_first_then_labels_then_the_function_then_the_rules(tmp_path):
    answers = ["=Lyon", "Nice", "<think>Hm</think> Lutetia", "Paris", "Metz", "<think>Lutetia"]
    asked = pd.DataFrame({"question": "Where?", "answer": answers, "label": [0, 1, None, None, None, None]})
    asked = asked.assign(right_answers=[["Paris"]] * 6, group="a", for_training=True, tokens=1, is_cut=False)
    own = own_marks(tmp_path, ["Where?,'=Lyon,1", "Where?,Paris,", "Where?,Rome,wrong"])
    said = {"Nice": False, "Lutetia": True, "Metz": "unsure"}
    rows = marked(asked, SplitParams(), replace(own, function=lambda _, answer, right: said.get(answer)))
    assert rows["outcome"].tolist() == ["right", "right", "right", "right", "unsure", "unfinished"]
    assert rows["marked_by"].tolist()[:4] == ["answers.marks", "label", "answers.mark", "rules"]
    assert own.matches(rows)["is_used"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["Where?,Lyon,maybe"], "row 2: the label is 'maybe'"),
        (["Where?,Lyon,1", "Where?,Lyon,0"], "row 3: an earlier row"),
        (["Where?,,1"], "row 2: it has a label"),
    ],
)
def test_a_bad_mark_is_refused_with_its_row(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        own_marks(tmp_path, lines)


def test_a_marking_function_must_exist_and_return_a_mark(tmp_path):
    with pytest.raises(InputError, match=r"Cannot import nowhere\.mark"):
        OwnMarks.of(AnswersParams(mark="nowhere.mark"), tmp_path)
    with pytest.raises(InputError, match=r"returned 0\.7"):
        OwnMarks(function=lambda *_: 0.7).from_function("Where?", "Lyon", ["Paris"])


@pytest.mark.slow
def test_an_audit_takes_a_marking_function_and_the_reviewed_list(tmp_path):
    model = str(tiny.save(tmp_path / "model"))
    questions = pd.DataFrame({"question": [f"What is in box {n}?" for n in range(12)], "answers": "pins"})
    plugin, folder = tmp_path / "mine.py", tmp_path / "audit"

    def audit(returned, **answers):
        plugin.write_text(f"def mark(question, answer, right_answers):\n    return {returned}\n")
        answers |= {"mark": "mine.mark", "generation": {"max_tokens": 2}, "markers": {"percentages": [0]}}
        options = {"only": ["answers"], "folder": folder, "plugins": [plugin], "params": {"answers": answers}}
        return bs.audit(model, synthetic.sheet(80), questions=questions, **options)

    counts = audit("'unsure'").table("answers", "marking").iloc[0]
    assert counts["unsure"] > 5 and counts["wrong"] == 0
    assert audit("False").table("answers", "marking")["wrong"].item() == counts["unsure"]
    audit("'unsure'")
    review = pd.read_csv(next(folder.rglob("answer_review.csv")), dtype=str, keep_default_na=False)
    review.assign(label=1).to_csv(folder / "plugins/marks.csv", index=False)
    results = audit("'unsure'", marks="plugins/marks.csv")
    assert results.table("answers", "marking")["right"].item() == counts["unsure"]
    assert results.table("answers", "own_marks")["is_used"].all()


def test_the_summary_of_ask_counts_no_unmarked_answer_as_wrong(capsys):
    answers, labels = ["Paris", "Lyon", "near Paris", "I don't know"], pd.array([1, 0, None, None], "Int64")
    _summarise(pd.DataFrame({"answer": answers, "label": labels, "abstain": [False, False, False, True]}))
    summary = capsys.readouterr().err
    assert (
        "1 of 3 marked" in summary and "of which 1 are wrong" in summary and "1 answer(s) have no" in summary
    )
