"""Does the model itself carry truth along θ while it answers? If not, pushing along θ is only a lever."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from beliefscope.experiments.use.steering import Steering
from beliefscope.lm.engine.anatomy import Place
from beliefscope.probes.base import Floats
from beliefscope.sites import Site
from beliefscope.stats.estimates import auroc_of
from beliefscope.stats.evidence import CHANCE
from beliefscope.stats.tables import Score
from beliefscope.text.context import Statement, statements_of

Capture = Callable[[Sequence[Statement], Sequence[Place]], tuple[Mapping[Place, Floats], Floats]]


def carried_scores(
    steering: Steering, capture: Capture, test: pd.DataFrame, steered: pd.DataFrame, depth: int
) -> list[Score]:
    """For each kind, the AUROC of the unsteered activations along θ, summed over the sites that were steered."""
    sites = {
        kind: steering.sites[kind][:k] for kind, k in steered.groupby("kind", sort=False)["k"].max().items()
    }
    places = sorted({(site.kind, site.layer) for own in sites.values() for site in own})
    activations, _ = capture(statements_of(test), places)

    def along(site: Site) -> Floats:
        # In the last residual, the True − False axis is the answer itself, however the model came to it.
        vector = steering.vector(site, "projected" if site == Site(depth - 1) else "theta")
        return activations[site.kind, site.layer][:, site.head or 0] @ vector

    summed = {kind: np.sum([along(site) for site in own], 0) for kind, own in sites.items()}
    return [Score(kind, "carried_auroc", *auroc_of(test, x), CHANCE) for kind, x in summed.items()]
