"""Any scikit-learn classifier as a probe."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import beliefscope as bs
from beliefscope.params.yaml_files import plain_data
from beliefscope.probes.catalogue import chosen_probe
from beliefscope.probes.descriptions import describe, portability_fault

RNG = np.random.default_rng(0)
Y = (RNG.random(600) < 0.2).astype(int)
X = RNG.normal(size=(600, 6)) + Y[:, None] * [2, 0, 0, 0, 0, 0]
WEIGHT = np.where(Y == 1, 0.5 / Y.mean(), 0.5 / (1 - Y.mean()))


def logits(choice, weight=WEIGHT):
    return chosen_probe(choice, 0.3).fit(X, Y, weight).decision_function(X)


def test_a_pipeline_with_our_recipe_gives_our_logits():
    theirs = make_pipeline(StandardScaler(), LogisticRegression(C=0.3, tol=1e-8))
    np.testing.assert_allclose(logits(theirs), logits("logistic"), atol=2e-3)
    assert not hasattr(theirs[-1], "coef_"), "the user's own object is not fitted"


@pytest.mark.parametrize(
    "classifier",
    [
        SVC(C=3, class_weight={0: 1, 1: 2}),
        RandomForestClassifier(5),
        make_pipeline(MinMaxScaler((-1, 1)), SelectKBest(k=np.int64(2)), KNeighborsClassifier(15)),
        bs.make_probe("mass_mean"),
    ],
)
def test_a_description_in_yaml_gives_the_same_logits_as_the_object(classifier):
    description = plain_data(describe(classifier))
    assert portability_fault(description) == "" and "._" not in str(description)
    found = logits(description)
    np.testing.assert_array_equal(found, logits(classifier))
    assert np.average((found > 0) == Y, weights=WEIGHT) > 0.75


def test_the_sign_is_the_classifiers_own_answer():
    strict = FixedThresholdClassifier(LogisticRegression(), threshold=0.9, response_method="predict_proba")
    says_true = logits(strict, np.ones(len(Y))) > 0
    assert (
        says_true.tolist() == strict.fit(X, Y).predict(X).astype(bool).tolist() and 0 < says_true.mean() < 0.1
    )


def test_a_classifier_without_sample_weights_still_sees_balanced_classes():
    noise = RNG.normal(size=X.shape)
    probe = chosen_probe(KNeighborsClassifier(201)).fit(noise, Y, WEIGHT)
    assert probe.fitted_.predict_proba(RNG.normal(size=X.shape))[:, 1].mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("sklearn.svm.Nothing", "Cannot import sklearn.svm.Nothing"),
        ("os.getcwd", "not a scikit-learn estimator"),
        ({"class": "sklearn.svm.SVC", "arguments": {"c": 1}}, "Cannot make the probe"),
        ({"class": "sklearn.svm.SVC", "arguments": {"C": -1}}, "cannot be fitted to 600 rows"),
        (SVC, r"Pass SVC\(\)"),
        (describe(SVC(random_state=np.random.RandomState(0))), "params.yaml cannot hold"),
    ],
)
def test_a_bad_probe_is_named(choice, message):
    with pytest.raises(bs.InputError, match=message):
        logits(choice)


def test_what_another_process_cannot_rebuild_is_known():
    pipeline = make_pipeline(FunctionTransformer(lambda x: x), SVC())
    assert "exists only in this process" in portability_fault(describe(pipeline))
