"""The interface that every probe shares: a scikit-learn classifier with three optional facts about each row."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from beliefscope.errors import InputError

Floats = NDArray[np.floating]


@dataclass(frozen=True)
class Examples:
    x: Floats  # [row, dim]
    y: NDArray[np.int64]  # [row] 0 or 1
    weight: Floats  # [row]
    negated: NDArray[np.bool_]  # [row]
    domain: NDArray[Any]  # [row]
    pair: NDArray[Any]  # [row] the same for a statement and its negation, and for nothing else


class Probe(ClassifierMixin, BaseEstimator):
    """A new probe defines `_fit` and `_logits`."""

    needs_negations: ClassVar[bool] = False

    def fit(
        self,
        x: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        negated: ArrayLike | None = None,
        domain: ArrayLike | None = None,
        pair: ArrayLike | None = None,
    ) -> Self:
        features, labels = validate_data(self, x, y, dtype=(np.float64, np.float32))
        if set(np.unique(labels)) != {0, 1}:
            raise InputError(f"A probe needs the labels 0 and 1, and got {np.unique(labels).tolist()}.")

        def column(name: str, values: ArrayLike | None, default: ArrayLike) -> NDArray[Any]:
            if values is not None and np.shape(values) != labels.shape:
                raise InputError(f"`{name}` has shape {np.shape(values)}; it needs one value for each row.")
            return np.broadcast_to(default, labels.shape) if values is None else np.asarray(values)

        flags = column("negated", negated, False)
        if not np.isin(flags, (0, 1)).all():
            raise InputError("`negated` must hold True and False.")
        if self.needs_negations and len(np.unique(flags)) < 2:
            raise InputError(
                f"{type(self).__name__} needs plain and negated statements, marked by `negated`."
            )
        weights = column("sample_weight", sample_weight, 1.0).astype(np.float64)
        if not (np.isfinite(weights).all() and (weights >= 0).all()):
            raise InputError("`sample_weight` must hold finite numbers, none of them negative.")
        self.classes_ = np.array([0, 1])
        self._fit(
            Examples(
                features,
                labels.astype(np.int64),
                weights,
                flags.astype(bool),
                column("domain", domain, 0),
                column("pair", pair, np.arange(len(labels))),
            )
        )
        return self

    def decision_function(self, x: ArrayLike) -> Floats:
        """[row] positive where the probe says true."""
        check_is_fitted(self)
        return self._logits(validate_data(self, x, reset=False, dtype=(np.float64, np.float32)))

    def predict(self, x: ArrayLike) -> NDArray[np.int64]:
        return (self.decision_function(x) > 0).astype(np.int64)

    def predict_proba(self, x: ArrayLike) -> Floats:
        """[row, 2] uncalibrated P(false) and P(true)."""
        p = expit(self.decision_function(x))
        return np.column_stack([1 - p, p])

    def _fit(self, examples: Examples) -> None:
        raise NotImplementedError

    def _logits(self, x: Floats) -> Floats:
        raise NotImplementedError


class LinearProbe(Probe):
    """`coef_` and `intercept_` act on raw activations. `direction_` is the way to steer towards true."""

    coef_: Floats
    intercept_: float

    @property
    def direction_(self) -> Floats:
        return self.coef_

    def _logits(self, x: Floats) -> Floats:
        return x @ self.coef_ + self.intercept_


class BatchedProbe(LinearProbe):
    """A linear probe that can be fitted to many training sets over one matrix at once. It defines `_solve`."""

    def fit_each(self, x: Floats, y: Floats, weights: Floats, counts: Floats) -> list[Self]:
        """A fitted copy for each row of the arrays [fit, row]. `counts` says how often a fit trains on each row of x."""
        if not ((weights * y).any(1) & (weights * (1 - y)).any(1)).all():
            raise InputError("A probe needs the labels 0 and 1.")
        fitted = []
        for coefficients, intercept in zip(*self._solve(x, y, weights, counts), strict=True):
            fitted.append(own := clone(self))
            own.coef_, own.intercept_ = coefficients, float(intercept)
            own.classes_, own.n_features_in_ = np.array([0, 1]), x.shape[1]
        return fitted

    def _fit(self, examples: Examples) -> None:
        y = examples.y[None].astype(np.float64)
        (fitted,) = self.fit_each(examples.x, y, examples.weight[None], np.ones_like(y))
        self.coef_, self.intercept_ = fitted.coef_, fitted.intercept_

    def _solve(self, x: Floats, y: Floats, weights: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """The coefficients [fit, dim] and the intercepts [fit]."""
        raise NotImplementedError
