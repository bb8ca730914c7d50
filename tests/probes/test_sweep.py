import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import beliefscope as bs
from beliefscope.probes.permutation import mass_mean_accuracy, permuted_labels
from beliefscope.probes.subsets import Subsets
from beliefscope.probes.sweep import out_of_fold_logits


def activations(rows, sites, dim, seed=0):
    """Correlated, badly scaled and far from zero, with a signal that grows from site to site."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.4).astype(int)
    x = rng.normal(size=(rows, sites, dim)) / np.arange(1, dim + 1) ** 0.7 @ rng.normal(size=(dim, dim))
    x += y[:, None, None] * np.linspace(0, 0.5, sites)[:, None] * rng.normal(size=dim)
    return ((x + 50) * rng.lognormal(sigma=2, size=dim)).astype(np.float32), y, np.arange(rows) % 5


def oracle(x, y, folds, C, weights=None):
    model = make_pipeline(StandardScaler(), LogisticRegression(C=C, tol=1e-7, max_iter=10_000))
    params = {} if weights is None else {"logisticregression__sample_weight": weights}
    options = {"cv": PredefinedSplit(folds), "method": "decision_function", "params": params}
    return np.array(
        [cross_val_predict(model, x[:, s].astype(float), y, **options) for s in range(x.shape[1])]
    )


@pytest.mark.parametrize(
    ("rows", "dim", "C"), [(300, 16, 1.0), (150, 64, 1.0), (150, 300, 0.01), (120, 300, 1.0), (200, 8, 1e3)]
)
def test_it_agrees_with_scikit_learn_at_every_site(rows, dim, C):
    x, y, folds = activations(rows, 4, dim)
    expected = ((oracle(x, y, folds, C) > 0) == y).mean(1)
    assert expected[-1] > expected[0] + 0.05, "there should be a signal to find"
    np.testing.assert_allclose(bs.sweep_logistic(x, y, folds, C), expected, atol=0.01)


def test_weights_constant_features_and_odd_folds():
    x, y, folds = activations(200, 2, 12)
    folds = folds * 7 + 3
    x[:, :, 0] = 5
    x[:, :, 1] = folds[:, None] == 3  # constant in one fold's training rows
    weights = np.where(y == 1, 2.0, 0.5)
    np.testing.assert_allclose(
        out_of_fold_logits(x, y, folds, 1, weights), oracle(x, y, folds, 1, weights), atol=0.02
    )


def test_a_dead_site_is_at_the_majority_rate_and_the_input_is_untouched():
    x, y, folds = activations(100, 2, 4)
    x = x.astype(np.float64)
    x[:, 0] = 0
    before = x.copy()
    assert bs.sweep_logistic(x, y, folds)[0] == pytest.approx(1 - y.mean())
    np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y, f: (x[:, 0], y, f), "row, site, dim"),
        (lambda x, y, f: (x, 2 * y - 1, f), "0 or 1"),
        (lambda x, y, f: (x, y, 0 * f), "both labels"),
        (lambda x, y, f: (x * np.nan, y, f), "NaN"),
        (lambda x, y, f: (x, y, f, 0), "C is 0"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(bs.InputError, match=message):
        bs.sweep_logistic(*change(*activations(40, 2, 3)))


def plain_mass_mean_accuracy(x, y, folds):
    said = np.zeros(len(y), bool)
    for fold in np.unique(folds):
        z = StandardScaler().fit(x[folds != fold]).transform(x)
        theta = z[(folds != fold) & (y == 1)].mean(0) - z[(folds != fold) & (y == 0)].mean(0)
        said[folds == fold] = z[folds == fold] @ theta > 0
    return (said[y == 1].mean() + (~said[y == 0]).mean()) / 2


def with_constant_features(x, folds):
    """One is constant everywhere, and one in all folds but the first."""
    x[..., 0], x[folds != 0, :, 1] = 0.1, 0.3
    return x


@pytest.mark.parametrize("change", [lambda x, _: x, with_constant_features])
def test_mass_mean_accuracy_equals_a_plain_loop(change):
    x, y, folds = activations(90, 3, 5)
    x, labellings = change(x, folds), np.stack([y, np.random.default_rng(1).permutation(y)])
    expected = [
        [plain_mass_mean_accuracy(site, labels, folds) for labels in labellings] for site in x.swapaxes(0, 1)
    ]
    np.testing.assert_allclose(mass_mean_accuracy(x, labellings, folds), expected, atol=1e-5)


@pytest.mark.parametrize("change", [lambda x, _: x, with_constant_features])
def test_mass_mean_accuracy_of_subsets_equals_a_plain_loop(change):
    x, y, folds = activations(120, 3, 5)
    x, row = change(x, folds), np.arange(120)
    subsets = np.stack([folds, np.where(row < 40, -1, row % 3), np.where(folds == 0, -1, folds)])
    expected = [
        [plain_mass_mean_accuracy(site[own >= 0], y[own >= 0], own[own >= 0]) for own in subsets]
        for site in x.swapaxes(0, 1).astype(float)
    ]
    np.testing.assert_allclose(Subsets(y, subsets).mass_mean_accuracy(x), expected, atol=1e-9)


def test_permutations_keep_each_group_of_one_label_and_each_stratum_its_share():
    groups, strata = np.arange(60) // 3, np.arange(60) // 30
    y = np.isin(groups, [0, 1, 10, 11, 12, 13, 14, 15]).astype(int)
    null = permuted_labels(y, groups, strata, 50)
    assert (np.ptp(null.reshape(50, 20, 3), axis=2) == 0).all()
    assert (null[:, :30].sum(1) == 6).all()
    assert len(np.unique(null, axis=0)) > 40


def test_very_uneven_weights_are_fitted_and_bad_weights_and_folds_are_refused():
    x, y, folds = activations(400, 2, 8)
    weights = np.exp(5 * np.random.default_rng(0).normal(size=400))
    scaled = StandardScaler().fit_transform(x[:, 1].astype(float))
    theirs = LogisticRegression(tol=1e-10, max_iter=10_000, solver="newton-cholesky").fit(scaled, y, weights)
    ours = bs.make_probe("logistic").fit(x[:, 1], y, sample_weight=weights)
    assert (ours.predict(x[:, 1]) == theirs.predict(scaled)).mean() >= 0.995
    for bad in (np.nan, np.inf, -1):
        with pytest.raises(bs.InputError, match="sample_weight"):
            bs.make_probe("logistic").fit(x[:, 1], y, sample_weight=[bad, *weights[1:]])
    with pytest.raises(bs.InputError, match="Give every row a fold"):
        bs.sweep_logistic(x, y, np.where(folds < 2, np.nan, folds))
