"""The rules that decide the claims in docs/results.md."""

import claims
import numpy as np
import pytest

from beliefscope.params.file import load_params
from beliefscope.pipeline.reporting import report_of
from beliefscope.stats.estimates import Estimate
from beliefscope.workspace.layout import Workspace


@pytest.mark.parametrize(
    ("low", "high", "above", "verdict"),
    [
        (0.6, 0.7, True, "holds"),
        (0.6, 0.7, False, "fails"),
        (0.3, 0.4, True, "fails"),
        (0.3, 0.4, False, "holds"),
        (0.4, 0.7, True, "inconclusive"),
        (np.nan, np.nan, False, "inconclusive"),
    ],
)
def test_the_whole_interval_must_be_on_one_side(low, high, above, verdict):
    check = claims.Check("", Estimate(low, low, high), 0.5, above)
    assert claims.verdict([claims.Check("", Estimate(1, 1, 1)), check]) == verdict


def test_no_claim_holds_for_a_random_model(audited):
    workspace = Workspace(audited.root)
    (audit,) = report_of(workspace, load_params(workspace.params), complete=True).models
    rules = "readable heads_in_accuracy heads_in_steering fails_on_negation ttpd_mends more_coherent uniform"
    found = {name: list(getattr(claims, name)(audit)) for name in rules.split()}
    assert all(np.isfinite(checks[0].found.value) for checks in found.values())
    assert [name for name, checks in found.items() if claims.verdict(checks) == "holds"] == []
