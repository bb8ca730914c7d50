"""Training sets that are solved together, as weights over one matrix, against scikit-learn on each alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import beliefscope as bs
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.probes.mass_mean import MassMeanProbe
from beliefscope.probes.matrices import first_components
from beliefscope.stats.estimates import class_weights
from beliefscope.stats.fitting import SiteData


def site(dim):
    """Three domains that lie far apart, each with a feature that hardly varies within it."""
    rng, row = np.random.default_rng(0), np.arange(600)
    label, domain = (rng.random(600) < 0.35).astype(int), row % 3
    x = rng.normal(size=(600, dim)) / np.arange(1, dim + 1) ** 0.7 @ rng.normal(size=(dim, dim))
    x += 0.3 * label[:, None] * rng.normal(size=dim) + 5 * rng.normal(size=(3, dim))[domain]
    x[:, 0], x[:, 1] = 1000 * domain + rng.normal(size=600) + label, domain
    rows = pd.DataFrame({"id": row.astype(str), "label": label, "domain": domain, "form": "affirmative"})
    return SiteData(bs.Site(0), pd.Index(rows["id"]), x.astype(np.float32)), rows.assign(parent="")


def sets_of(rows):
    own = rows[rows["domain"] == 2]
    return [rows, own, rows[:200], pd.concat([own, own[:50].assign(label=1)])]


@pytest.mark.parametrize(("dim", "C"), [(12, 1.0), (300, 0.01)])
def test_each_logistic_probe_is_scikit_learns(dim, C):
    data, rows = site(dim)
    for own, fitted in zip(sets_of(rows), data.fit_each(LogisticProbe(C), sets_of(rows)), strict=True):
        theirs = make_pipeline(StandardScaler(), LogisticRegression(C=C, tol=1e-8, max_iter=10_000))
        x = data.x(own).astype(float)
        theirs.fit(x, own["label"], logisticregression__sample_weight=class_weights(own))
        np.testing.assert_allclose(
            data.logits_of_each([fitted], own)[0], theirs.decision_function(x), atol=0.02
        )


def test_each_mass_mean_probe_is_the_difference_of_its_own_means():
    data, rows = site(12)
    for own, fitted in zip(sets_of(rows), data.fit_each(MassMeanProbe(), sets_of(rows)), strict=True):
        false, true = (data.x(own[own["label"] == label]).mean(0, dtype=float) for label in (0, 1))
        np.testing.assert_allclose(
            fitted.coef_ / fitted.coef_[0], (true - false) / (true - false)[0], atol=1e-6
        )
        assert fitted.decision_function([(true + false) / 2]) == pytest.approx(0, abs=1e-6)


def test_a_subclass_with_its_own_fit_is_not_batched():
    class Reversed(LogisticProbe):
        def _fit(self, examples):
            super()._fit(examples)
            self.coef_ = -self.coef_

    data, rows = site(12)
    (ours,), (theirs,) = (data.fit_each(probe, [rows]) for probe in (LogisticProbe(), Reversed()))
    np.testing.assert_allclose(theirs.coef_, -ours.coef_, atol=1e-3)


@pytest.mark.parametrize("dim", [12, 300])
def test_the_principal_components_are_scikit_learns(dim):
    x = site(dim)[0].values[:, 2:]
    expected = PCA(2, svd_solver="full").fit_transform(x.astype(float))
    np.testing.assert_allclose(np.abs(first_components(x[:, None])[:, 0]), np.abs(expected), atol=0.01)
