"""Join the Use experiment to a model."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from beliefscope.criteria.directions import Directions
from beliefscope.criteria.steering import Geometry, Steering
from beliefscope.criteria.use import Measure, Readout
from beliefscope.exports import read_vectors
from beliefscope.lm.geometry import unembedding, written_by
from beliefscope.lm.jobs import Steer, collect
from beliefscope.pipeline import layout
from beliefscope.pipeline.experiment import needed, sample
from beliefscope.pipeline.session import Session
from beliefscope.pipeline.tables import existing
from beliefscope.sites import Intervention
from beliefscope.store.reader import ActivationStore


def prepare(session: Session) -> tuple[Steering, Measure]:
    model, use = session.name, session.params.use
    sites = needed("probe", model, "sites")
    directions = Directions(load_file(existing(layout.results("probe", model) / "directions.safetensors")))
    supplied = read_vectors(Path(use.direction)) if use.direction.endswith(".safetensors") else None
    true, false = session.answers
    axis = session.runner.call(unembedding, true) - session.runner.call(unembedding, false)
    geometry = Geometry(partial(session.runner.call, written_by), axis)
    store = ActivationStore(layout.activations(model, "extract/accuracy"))

    def measure(statements: Sequence[str], interventions: Sequence[Intervention]) -> Readout:
        job, label = Steer(true + false, interventions), f"{len(interventions)} settings"
        found = collect(session.runner.map(job, session.encode("use", statements), label))
        before, after = (
            np.add.reduceat(found[name], [0, len(true)], axis=-1) for name in ("before", "after")
        )
        favourites = [session.encoder.tokenizer.decode([token]) for token in found["favourite"]]
        return Readout(before, after.swapaxes(0, 1), found["kl"].T, favourites)

    return Steering(
        store, sample("probe"), sites, directions, geometry, use, session.params.probe.C, supplied
    ), measure
