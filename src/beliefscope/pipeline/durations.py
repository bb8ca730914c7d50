"""About how long each stage will take on this machine."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from beliefscope.activations.session import Session
from beliefscope.activations.speeds import known_speed
from beliefscope.lm.engine.rate import expected_speed
from beliefscope.lm.loading.devices import find_device
from beliefscope.stats.tables import Tables

START_SECONDS = 3  # of any stage that has work to do
REPORT_SECONDS = 1.5  # for each experiment and model
TYPICAL_WIDTH = 1000  # stands in where nothing else needs the model's files


def speed_of(session: Session) -> float:
    """Computed tokens a second: as last measured, or else from the device's matrix rate. NaN for Ray's workers."""
    runtime = session.params.runtime
    if speed := known_speed(session.identity, runtime):
        return speed
    if runtime.workers:
        return np.nan
    device = session.borrowed.model.device if session.borrowed else find_device(runtime.device)
    return expected_speed(session.weightless_model, session.identity.dtype, device)


def stage_seconds(
    session: Session, samples: Tables, plan: pd.DataFrame, stages: Collection[str] | None = None
) -> pd.Series:
    """By the name of each of the model's stages that has work to do. `plan` is from `planning`.

    An analysis is timed as on 2 cores, whatever the machine.
    """
    tokens = plan.groupby("stage")["tokens to compute"].sum()
    seconds = dict.fromkeys(plan["stage"], 0.0)
    width = session.weightless_model.d_model if len(plan) else TYPICAL_WIDTH
    for name, experiment in session.params.experiments.items():
        for stage in experiment.stages if session.params.switch(name).runs_on(session.name) else ():
            if stages is None or stage.name in stages:
                seconds[stage.name] = stage.cost * len(samples.get(name, samples["probe"])) * width / 1e6
    passes = tokens[tokens > 0] / speed_of(session) if tokens.any() else pd.Series()
    return pd.Series({name: START_SECONDS + own + passes.get(name, 0) for name, own in seconds.items()})


def report_seconds(session: Session) -> float:
    params = session.params
    return REPORT_SECONDS * sum(params.switch(name).runs_on(session.name) for name in params.experiments)
