"""One suite for all five probes, and what sets TTPD, CCS and SAPLMA apart."""

import numpy as np
import pytest
import tiny
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import beliefscope as bs
from beliefscope.probes import catalogue
from beliefscope.probes.calibration import Calibration, calibration_error
from beliefscope.probes.catalogue import PROBES
from beliefscope.probes.saplma import WIDTHS, Recipe, train_networks


def pairs(n=300, seed=0, general=2.5, polar=0.0):
    """Axis 0 is truth, axis 1 truth times polarity, and axis 2 polarity."""
    rng = np.random.default_rng(seed)
    plain = rng.integers(2, size=n)
    y, negated = np.concatenate([plain, 1 - plain]), np.repeat([False, True], n)
    tau, p = 2 * y - 1, np.where(negated, -1, 1)
    x = rng.normal(size=(2 * n, 12))
    x[:, :3] += np.column_stack([general * tau, polar * tau * p, 4 * p])
    return (
        x,
        y,
        {"negated": negated, "pair": np.tile(np.arange(n), 2), "domain": np.tile(np.arange(n) % 3, 2)},
    )


@pytest.mark.parametrize("name", PROBES)
class TestEveryProbe:
    def test_it_finds_a_planted_direction_within_cross_validation(self, name):
        x, y, facts = pairs()
        found = cross_val_score(
            bs.make_probe(name), x, y, groups=facts["pair"], cv=GroupKFold(3), params=facts
        )
        assert found.min() > 0.9

    def test_it_finds_nothing_in_noise(self, name):
        x, y, facts = pairs(general=0)
        assert abs(bs.make_probe(name).fit(x, y, **facts).score(*pairs(seed=1, general=0)[:2]) - 0.5) < 0.08

    def test_its_outputs_agree_and_repeat(self, name):
        x, y, facts = pairs(60)
        before, probe = x.copy(), bs.make_probe(name).fit(x, y, **facts)
        p = probe.predict_proba(x)
        np.testing.assert_allclose(p.sum(1), 1, atol=1e-6)
        np.testing.assert_array_equal(probe.predict(x), p[:, 1] > 0.5)
        np.testing.assert_array_equal(clone(probe).fit(x, y, **facts).predict_proba(x), p)
        np.testing.assert_allclose(probe.predict_proba(x[:1]), p[:1], atol=1e-6)
        np.testing.assert_array_equal(x, before)

    def test_it_refuses_bad_input(self, name):
        x, y, facts = pairs(20)
        with pytest.raises(NotFittedError):
            bs.make_probe(name).predict(x)
        with pytest.raises(bs.InputError, match="labels 0 and 1"):
            bs.make_probe(name).fit(x, 0 * y, **facts)
        with pytest.raises(ValueError, match="features"):
            bs.make_probe(name).fit(x, y, **facts).predict(x[:, :3])


def test_logistic_is_scikit_learn_on_standardised_activations():
    x, y, _ = pairs(general=0.5)
    x = x * np.arange(1, 13) + 7
    expected = (
        make_pipeline(StandardScaler(), LogisticRegression(C=0.01, tol=1e-8)).fit(x, y).decision_function(x)
    )
    np.testing.assert_allclose(
        bs.make_probe("logistic", 0.01).fit(x, y).decision_function(x), expected, atol=2e-3
    )


def test_ttpd_handles_negations_where_a_probe_of_affirmatives_fails():
    (x, y, facts), (new_x, new_y, new) = (pairs(seed=seed, general=1.5, polar=3) for seed in (0, 1))
    plain, negated = ~facts["negated"], new["negated"]
    naive = bs.make_probe("logistic").fit(x[plain], y[plain])
    assert naive.score(new_x[~negated], new_y[~negated]) > 0.95
    assert naive.score(new_x[negated], new_y[negated]) < 0.3
    ttpd = bs.make_probe("ttpd").fit(x, y, **facts)
    assert ttpd.score(new_x[negated], new_y[negated]) > 0.88
    assert ttpd.direction_[0] / np.linalg.norm(ttpd.direction_) > 0.98


def test_ccs_takes_only_its_sign_from_the_labels():
    x, y, facts = pairs(general=2.5, polar=0)
    right = bs.make_probe("ccs").fit(x, y, **facts).direction_
    assert right[0] / np.linalg.norm(right) > 0.9
    random = bs.make_probe("ccs").fit(x, np.random.default_rng(0).permutation(y), **facts).direction_
    np.testing.assert_array_equal(np.abs(random), np.abs(right))
    np.testing.assert_array_equal(bs.make_probe("ccs").fit(x, 1 - y, **facts).direction_, -right)


@pytest.mark.parametrize("name", catalogue.PROBES)
def test_the_catalogue_knows_which_probes_need_negations(name):
    assert catalogue.needs_negations(name) == bs.make_probe(name).needs_negations


@pytest.mark.parametrize("name", ["ttpd", "ccs"])
def test_probes_that_need_negations_say_so(name):
    with pytest.raises(bs.InputError, match="negated"):
        bs.make_probe(name).fit(*pairs(20)[:2])


@pytest.mark.parametrize("device", tiny.DEVICES)
def test_stacked_saplma_equals_a_plain_torch_network(device):
    x, y, _ = pairs(45)
    jobs = [(np.arange(70), 1), (np.arange(15, 90), 2)]  # the same number of steps, with unequal last batches
    found = {job: network for job, _, network in train_networks(x, y, jobs, Recipe([2]), device=device)}
    for job, (rows, seed) in enumerate(jobs):
        draw, layers = {"generator": torch.Generator(device).manual_seed(seed), "device": device}, []
        for a, b in zip((12, *WIDTHS), WIDTHS, strict=False):
            linear = torch.nn.Linear(a, b)
            linear.weight.data = ((2 * torch.rand(a, b, **draw).cpu() - 1) / a**0.5).T.contiguous()
            linear.bias.data = (2 * torch.rand(b, **draw).cpu() - 1) / a**0.5
            layers += [linear, torch.nn.ReLU()]
        plain = torch.nn.Sequential(*layers[:-1])
        optimiser, inputs = torch.optim.Adam(plain.parameters(), 0.001), torch.tensor(x).float()
        for _ in range(2):
            for batch in torch.tensor(rows)[torch.randperm(len(rows), **draw).cpu()].split(32):
                optimiser.zero_grad()
                torch.nn.BCELoss()(
                    plain(inputs[batch])[:, 0].sigmoid(), torch.tensor(y).float()[batch]
                ).backward()
                optimiser.step()
        np.testing.assert_allclose(found[job].logits(x), plain(inputs)[:, 0].detach(), atol=1e-3)


def test_saplma_folds_its_standardisation_into_the_network():
    x, y, _ = pairs(60)
    probe = bs.make_probe("saplma").set_params(standardise=True, dropout=0.2)
    expected = clone(probe).fit(x, y).decision_function(x)
    np.testing.assert_allclose(probe.fit(x * 50 + 9, y).decision_function(x * 50 + 9), expected, atol=1e-2)


def test_calibration_is_isotonic_regression_and_mends_overconfidence():
    rng = np.random.default_rng(0)
    z, new = rng.normal(size=(2, 4000))
    y, new_y = (rng.random(4000) < 1 / (1 + np.exp(-v)) for v in (z, new))
    calibrated = Calibration.fit(5 * z, y)(5 * new)
    np.testing.assert_allclose(
        calibrated, IsotonicRegression(out_of_bounds="clip").fit(z, y).predict(new), atol=1e-9
    )
    assert (
        calibration_error(calibrated, new_y)
        < 0.04
        < 0.15
        < calibration_error(1 / (1 + np.exp(-5 * new)), new_y)
    )
