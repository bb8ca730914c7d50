"""What extraction measures about the model itself: its depth, its speed, and the drift of a 16-bit dtype."""

import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from beliefscope.activations.session import Session
from beliefscope.activations.shards import Attributes
from beliefscope.activations.speeds import record_speed
from beliefscope.activations.store import ActivationStore
from beliefscope.activations.work import Compute, Work
from beliefscope.lm.engine import drift
from beliefscope.lm.engine.drift_limit import drift_warning
from beliefscope.lm.engine.trie import Tokens, Trie
from beliefscope.lm.runners.jobs import Rows

DRIFT, DRIFT_ARRAY = "precision-drift", "drift/residual"  # no task can have that name
TIMED_SECONDS = 5


def with_measurements(session: Session, sweep: Work) -> list[Work]:
    """The work for the sweep's store, whose attributes hold the measurements, after any work that they need."""
    if not session.params.extract.layers:
        sweep = replace(sweep, compute=_timed(session, sweep.compute))
    sweep = replace(sweep, measured=partial(_model_attributes, session))
    return [sweep] if session.identity.dtype == "float32" else [_drift_work(session), sweep]


def _drift_work(session: Session) -> Work:
    """The drift is kept as a row of a store, so that it is pulled and reused as activations are."""
    prompts = drift.sample_prompts(session.encoder)
    return Work(
        session.workspace,
        DRIFT,
        session.identity,
        session.params.extract.precision,
        {"prompt": drift.PROMPT, "chat": False},
        [DRIFT],
        [[token for prompt in prompts for token in prompt]],
        {DRIFT_ARRAY: 4 * len(session.weightless_model.layers)},
        session.deferred(drift.Drift(DRIFT_ARRAY, prompts), ""),
    )


def _model_attributes(session: Session) -> Attributes:
    """The depth, where the stored layers do not show it, and the drift of a 16-bit model."""
    depth = {"depth": len(session.weightless_model.layers)} if session.params.extract.layers else {}
    return depth if session.identity.dtype == "float32" else {**depth, **_stored_drift(session)}


def _stored_drift(session: Session) -> Attributes:
    store = ActivationStore(session.workspace.activations(session.name, f"extract/{DRIFT}"))
    worst, layer = drift.worst_drift(store.array(DRIFT_ARRAY, None)[0])
    worst = round(worst, 4) if worst >= 0 else np.nan
    if warning := drift_warning(session.identity.dtype, worst, layer):
        warnings.warn(warning, stacklevel=2)
    return {"drift": worst, "drift_layer": layer}


def _timed(session: Session, compute: Compute) -> Compute:
    """Notes the speed for `beliefscope plan`, once there is enough work for it to mean something."""

    def timed(sequences: Sequence[Tokens]) -> Iterator[Rows]:
        parts = compute(sequences)  # loads the model
        start = time.perf_counter()
        yield from parts
        if (seconds := time.perf_counter() - start) >= TIMED_SECONDS:
            record_speed(session.identity, session.params.runtime, len(Trie.of(sequences).token) / seconds)

    return timed
