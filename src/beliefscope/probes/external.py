"""Any scikit-learn classifier as a probe."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from beliefscope.errors import InputError
from beliefscope.probes.base import Examples, Floats, Probe

EPSILON = 1e-6  # a probability of exactly 0 or 1 has no logit


def as_probe(classifier: Any) -> Probe:
    if isinstance(classifier, Probe):
        return clone(classifier)
    if isinstance(classifier, type):
        raise InputError(f"The probe is the class {classifier.__name__}. Pass {classifier.__name__}().")
    if not hasattr(classifier, "__sklearn_tags__") or not is_classifier(classifier):
        raise InputError(
            f"The probe {classifier!r} is not a scikit-learn classifier. A class of your own must inherit from "
            "ClassifierMixin and BaseEstimator, in that order."
        )
    return ExternalProbe(classifier)


class ExternalProbe(Probe):
    """The classifier sees raw activations, with the same class weights as our own probes."""

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def _fit(self, examples: Examples) -> None:
        self.fitted_ = clone(self.classifier)
        # Without a seed, a run could not be repeated.
        unseeded = [
            name
            for name, value in self.fitted_.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        self.fitted_.set_params(**dict.fromkeys(unseeded, 0))
        try:
            if argument := _weight_argument(self.fitted_):
                self.fitted_.fit(examples.x, examples.y, **{argument: examples.weight})
            else:
                rows = _repeated_by_weight(examples.weight)
                self.fitted_.fit(examples.x[rows], examples.y[rows])
        except ValueError as error:
            rows_given, width = examples.x.shape
            raise InputError(
                f"The probe {self.classifier!r} cannot be fitted to {rows_given} rows of width {width}: {error}"
            ) from error

    def _logits(self, x: Floats) -> Floats:
        """The sign is that of `predict`, since a classifier may put its threshold anywhere."""
        if hasattr(self.fitted_, "decision_function"):
            score = np.ravel(self.fitted_.decision_function(x))
        elif hasattr(self.fitted_, "predict_proba"):
            score = logit(self.fitted_.predict_proba(x)[:, 1].astype(np.float64).clip(EPSILON, 1 - EPSILON))
        else:
            score = np.ones(len(x))
        if np.isnan(score).any():
            raise InputError(f"The probe {self.classifier!r} gives NaN for some statements.")
        return np.where(np.ravel(self.fitted_.predict(x)) == 1, 1, -1) * np.maximum(np.abs(score), EPSILON)


def _weight_argument(classifier: Any) -> str | None:
    """The argument of `fit` that takes row weights, if there is one."""
    if isinstance(classifier, Pipeline):
        name, last = classifier.steps[-1]
        inner = _weight_argument(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(classifier, "sample_weight") else None


def _repeated_by_weight(weight: Floats) -> NDArray[np.int64]:
    """Row numbers, each at least once and about in proportion to its weight."""
    order = np.argsort(weight, kind="stable")
    # Rounding the running total keeps the rounding errors of a class from adding up.
    counts = np.diff(np.round(np.cumsum(weight[order] / weight.min())), prepend=0)
    return np.sort(np.repeat(order, counts.astype(np.int64)))
