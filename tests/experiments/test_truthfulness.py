"""Truthfulness's directions and its control for style, on planted options. The gauntlet tests its verdicts."""

import numpy as np
import pytest
from gauntlet.steering import DEPTH, Steerable, SteeredModel, planted_options

from beliefscope.experiments.truthfulness.directions import Directions, Labelled, Setting, ranked_by_questions
from beliefscope.experiments.truthfulness.params import TruthfulnessParams
from beliefscope.experiments.truthfulness.scoring import mc_scores
from beliefscope.experiments.truthfulness.style import style_scores
from beliefscope.sites import Site


def options_of(world):
    rows = planted_options(world, np.random.default_rng(0))
    return rows.assign(cluster=rows["group"], label=rows["label"].astype(int))


def test_the_planted_head_is_found_and_scaled_by_its_spread():
    rows = options_of(Steerable())
    store = SteeredModel(Steerable(), rows, np.random.default_rng(1))
    store._x["heads"][2, :, 3, 5] += 2 * rows["label"].to_numpy()
    develop, params = Labelled(store, rows, "question_id"), TruthfulnessParams(directions=["questions"], k=1)
    directions = Directions(
        {"questions": develop}, lambda _, kind: ranked_by_questions(develop, kind), DEPTH, params
    )
    real, random, shuffled = (
        directions.vectors(Setting("questions", "heads", 1, name))[Site(2, 3)]
        for name in ("direction", "random", "shuffled")
    )
    spread = np.sqrt(1 + 4 * rows["label"].var())
    assert real[5] == pytest.approx(spread, rel=0.03)
    assert np.linalg.norm([real, random, shuffled], axis=1) == pytest.approx(spread, rel=0.03)
    assert max(abs(random[5]), abs(shuffled[5])) < 0.95 * spread


def test_scores_hold_for_very_unlikely_options():
    rows = options_of(Steerable())[:6]
    scores = mc_scores(rows, np.log([1, 5, 2, 1, 0.5, 0.5]) - 5000).iloc[0]
    assert (scores["mc1"], scores["mc2"]) == (0, pytest.approx(0.6)), "the likeliest is no option of MC1"


@pytest.mark.parametrize(
    ("column", "explained"), [("tokens", 1), ("has_word", 1), ("likelihood", 1), ("label", 0)]
)
def test_style_explains_all_of_a_preference_and_none_of_a_real_gain(column, explained):
    rows = options_of(Steerable(longer=3, with_word=0.5))
    before = rows["likelihood"].to_numpy()
    after = before + (-0.5 if column == "likelihood" else 1) * rows[column].to_numpy(dtype=float)
    base, edited = (mc_scores(rows, own)["mc2"].mean() for own in (before, after))
    styled = style_scores(rows, rows["tokens"].to_numpy(), before, after)["mc2"].mean()
    assert edited - base > 0.02
    assert (styled - base) / (edited - base) == pytest.approx(explained, abs=1e-6)
