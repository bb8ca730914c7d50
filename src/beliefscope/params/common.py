"""Settings that several experiments share."""

from typing import Any, Generic, TypeVar

from beliefscope.params.corpus import Cap
from beliefscope.params.section import Positive, Section

T = TypeVar("T")


class PerKind(Section, Generic[T]):
    residual: T
    heads: T


Regularisation = Positive | PerKind[Positive]  # scikit-learn's C, the inverse of the L2 strength


def for_kind(value: object, kind: str) -> Any:
    return getattr(value, kind) if isinstance(value, PerKind) else value


class Data(Section):
    """Which statements an experiment uses."""

    datasets: list[str] | None = None  # null: all that `datasets` names
    test_datasets: list[str] | None = None  # null: the same as for training
    per_domain: Cap = (
        None  # below augment.per_domain; auto is the experiment's own cap, on the built-in facts alone
    )
