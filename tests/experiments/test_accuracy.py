from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import synthetic
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from synthetic import HEAD, LAYER, Store, truth

from beliefscope.experiments.accuracy import analysis as accuracy
from beliefscope.experiments.accuracy import baselines
from beliefscope.experiments.accuracy.learning_curve import learning_curve
from beliefscope.experiments.probe.reading import reading
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.stats import estimates
from beliefscope.stats.fitting import SiteData
from beliefscope.stats.increment import stacked
from beliefscope.stats.site_search import in_one_pass, sweep
from beliefscope.stats.splits import block_folds, develop_and_test, reseeded
from beliefscope.stats.tables import Unsupported, best_sites

PARAMS = synthetic.params(accuracy={"permutations": 199})


def test_the_audit_finds_the_planted_head():
    rows = synthetic.sample("probe")
    store = Store(rows, truth(rows, 1.0))
    sites = sweep(store, rows, PARAMS.probe)["sites"]
    assert best_sites(sites) == [LAYER, HEAD]
    assert (sites["control"] - 0.5).abs().max() < 0.1
    tables = accuracy.accuracy(store, rows, sites, PARAMS.probe, PARAMS.accuracy)
    scores = synthetic.scores(tables).loc["heads"]
    found = scores.loc["held_out_accuracy"]
    assert 0.75 < found["low"] < 0.841 < found["high"]  # Φ(1), the best that any classifier can do
    assert scores.loc["permutation_p", "value"] == 1 / 200
    top = sites[sites["kind"] == "heads"]["accuracy"].nlargest(5).mean()
    assert scores.loc["accuracy", "value"] == pytest.approx(top)
    assert tables["bands"].query("kind == 'heads' and band == '≥ 0.80'")["sites"].item() == 1
    assert set(tables["predictions"]["id"]) == set(rows.loc[rows["role"] == "test", "id"])
    points = tables["projections"].query("kind == 'heads'")
    assert roc_auc_score(points["label"], points["probe_1"]) > 0.85
    assert abs(roc_auc_score(points["label"], points["probe_2"]) - 0.5) < 0.2

    develop, test = develop_and_test(rows, PARAMS.probe.forms)
    compared = baselines.compare(test, tables["predictions"], {"tfidf": baselines.tfidf(develop, test)})[
        "baselines"
    ]
    assert (compared["accuracy"] - 0.5).abs().max() < 0.05, (
        "the wording of the built-in facts gives nothing away"
    )
    assert (compared["lead_low"] > 0.2).all()


@pytest.mark.parametrize(
    ("width", "shift", "is_rising"), [(300, 1.0, True), (2, 1.0, False), (300, 0, False)]
)
def test_the_learning_curve_rises_only_where_more_data_would_help(width, shift, is_rising):
    rng, number = np.random.default_rng(0), np.arange(2400)
    rows = pd.DataFrame(
        {"id": number.astype(str), "label": number % 2, "cluster": number // 2, "domain": "all"}
    ).assign(form="affirmative")
    x = rng.normal(size=(len(rows), width)).astype(np.float32)
    x[:, 0] += shift * (2 * rows["label"] - 1)
    store, (develop, test) = SimpleNamespace(read=lambda _, ids: x[ids.astype(int)]), (rows[:400], rows[400:])
    probe = LogisticProbe(C=0.01)
    curve = learning_curve(SiteData.read(store, LAYER, rows), probe, develop, test, 0)["learning_curve"]
    assert (
        curve["statements"].tolist() == [25, 50, 100, 200, 400] and curve["is_rising"].iloc[-1] == is_rising
    )
    uneven = develop.assign(cluster=develop["cluster"].clip(upper=30))
    assert (
        len(learning_curve(SiteData.read(store, LAYER, rows), probe, uneven, test, 0)["learning_curve"]) == 1
    )
    theirs = make_pipeline(StandardScaler(), LogisticRegression(C=0.01)).fit(x[:400], develop["label"])
    assert curve["accuracy"].iloc[-1] == pytest.approx(theirs.score(x[400:], test["label"]), abs=0.005)


def test_on_noise_the_permutation_test_and_the_intervals_keep_their_promises():
    """Half the trials have groups of one label with alike activations, which fools row-wise methods."""
    base, fired, covered = (
        synthetic.sample("probe").query("domain in ['cities', 'spanish', 'numbers']"),
        [],
        [],
    )
    group = estimates.codes(base, "cluster")
    for trial in range(200):
        rng = np.random.default_rng(trial)
        rows = base.assign(label=rng.integers(2, size=group.max() + 1)[group]) if trial % 2 else base
        store = Store(rows, seed=trial)
        store.values["heads"] += rng.normal(size=(group.max() + 1, *store.values["heads"].shape[1:]))[group]
        develop, test = develop_and_test(rows, PARAMS.probe.forms)
        (found,) = in_one_pass([accuracy.permutation_work(develop, block_folds(develop), 99)], store, "")
        table = accuracy.permutation_test(found)["permutation"]
        fired.append(table.set_index("kind").loc["heads", "p"] <= 0.05)
        data = SiteData.read(store, HEAD, rows)
        logits = data.logits(data.fit(LogisticProbe(), develop), test)
        found = estimates.estimate(estimates.balanced_accuracy(test, logits), estimates.units(test))
        covered.append(found.low <= 0.5 <= found.high)
    print(f"fired {np.mean(fired):.3f}, covered {np.mean(covered):.3f}")
    assert 0 < np.mean(fired) <= 0.09
    assert 0.90 <= np.mean(covered) < 1


def test_the_statistics_equal_scikit_learn():
    rng = np.random.default_rng(0)
    rows = synthetic.sample("probe").sample(200, random_state=0)
    logits, weights = (
        (truth(rows, 0.5) + rng.normal(size=200)).round(1),
        rng.integers(3, size=200).astype(float),
    )
    y = rows["label"]
    assert estimates.auroc(rows, logits)(weights) == pytest.approx(
        roc_auc_score(y, logits, sample_weight=weights)
    )
    expected = balanced_accuracy_score(y, logits > 0, sample_weight=weights)
    assert estimates.balanced_accuracy(rows, logits)(weights) == pytest.approx(expected)


def test_imbalance_is_not_accuracy():
    rows = synthetic.sample("probe")
    rows = rows.assign(label=(np.random.default_rng(0).random(len(rows)) < 0.85).astype(int))
    assert sweep(Store(rows), rows, PARAMS.probe)["sites"]["accuracy"].max() < 0.62


def test_heads_against_layers_sees_a_real_difference_only():
    rows = synthetic.sample("probe")
    rng = np.random.default_rng(0)

    def compare(head_signal):
        parts = [
            rows.assign(kind=kind, logit=truth(rows, size) + rng.normal(size=len(rows)))
            for kind, size in (("heads", head_signal), ("residual", 0.5))
        ]
        return accuracy.heads_against_layers(pd.concat(parts)).iloc[0]

    better, same = compare(1.5), compare(0.5)
    assert better["low"] > 0.1 and better["p"] < 0.001
    assert same["low"] < 0 < same["high"] and same["p"] > 0.05


def test_reseeded_splits_never_test_on_develop_or_share_a_block():
    rows = synthetic.sample("logic")
    splits = list(reseeded(rows, 0.25, 5))
    for _, train, test in splits:
        assert not set(train["block"]) & set(test["block"])
        assert "develop" not in set(test["role"])
        assert test["block"].nunique() == 5
    assert len({frozenset(test["block"]) for _, _, test in splits}) > 1


def test_too_few_rows_is_a_reason_not_a_crash():
    rows = synthetic.sample("probe").head(8)
    with pytest.raises(Unsupported, match="Too few"):
        sweep(Store(rows), rows, PARAMS.probe)


def test_the_control_shows_what_the_domain_gives_away():
    rows = synthetic.sample("probe")
    lean = np.where(rows["domain"] < "h", 1, -1)
    rows = rows.assign(label=(np.random.default_rng(0).random(len(rows)) < 0.5 + 0.35 * lean).astype(int))
    store = Store(rows, 3 * lean)
    tables = accuracy.accuracy(
        store, rows, sweep(store, rows, PARAMS.probe)["sites"], PARAMS.probe, PARAMS.accuracy
    )
    scores = synthetic.scores(tables).loc["heads"]
    assert 0.7 < scores.loc["held_out_accuracy", "low"] < scores.loc["held_out_accuracy", "control"]
    found = reading(store, rows, sweep(store, rows, PARAMS.probe)["sites"], PARAMS.probe)["reading"]
    assert set(found["finding"]) == {"leak"} and set(found["leak"]) == {"the statements' domain"}


def test_the_own_answer_takes_its_prompt_and_threshold_from_develop():
    rows, rng = synthetic.sample("probe"), np.random.default_rng(0)
    develop, test = develop_and_test(rows, PARAMS.probe.forms)

    def elicited(margin):
        p = expit(margin + rng.normal(size=len(rows)))
        return pd.DataFrame({"p_true": p, "p_false": 1 - p}, rows["id"])

    # The first always says true, and yet ranks well. The second is perfect, but only on the test blocks.
    answers = {
        "two_shot": elicited(truth(rows, 1) + 8),
        "few_shot": elicited(truth(rows, 5) * (rows["role"] == "test").to_numpy()),
    }
    prompts = baselines.answer_prompts(develop, answers)
    chosen = prompts[prompts["chosen"]].iloc[0]
    assert (chosen["prompt"], chosen["says_true"]) == ("two_shot", 1) and 7.5 < chosen["threshold"] < 8.5
    assert 0.79 < balanced_accuracy_score(test["label"], baselines.answer(test, answers, prompts) > 0) < 0.89


def test_codes_number_the_combinations_as_pandas_does():
    rows = synthetic.sample("certainty").sample(500, random_state=0)
    for columns in (["cluster"], ["percent", "domain"], ["prefix_kind", "form", "label"]):
        expected = rows.groupby(columns, dropna=False).ngroup()
        assert estimates.codes(rows, *columns).tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_a_baseline_that_hardly_varies_in_training_does_not_swamp_the_probe(seed):
    random, label = np.random.default_rng(seed), np.arange(120) % 2
    is_test = np.arange(120) >= 60
    rows = pd.DataFrame({"label": label, "form": "affirmative", "role": np.where(is_test, "test", "develop")})
    rows["logit"] = 3 * label + random.normal(size=120)
    rows["rare_word"] = random.normal(size=120) * np.where(is_test, 1, 0.002)
    together = stacked(rows, ["logit", "rare_word"])[is_test]
    alone = roc_auc_score(label[is_test], rows["logit"][is_test])
    assert roc_auc_score(label[is_test], together) == pytest.approx(alone, abs=0.005)
