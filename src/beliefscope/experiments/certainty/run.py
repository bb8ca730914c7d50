"""The three experiments of paper 2."""

import warnings

import numpy as np
import pandas as pd
import torch

from beliefscope.errors import InputError
from beliefscope.experiments.certainty.analysis import certainty
from beliefscope.experiments.certainty.params import CertaintyParams
from beliefscope.experiments.certainty.sample import BERT, FEW_SHOT, IT_IS, bare_task
from beliefscope.experiments.inputs import Inputs
from beliefscope.lm.loading.devices import find_device
from beliefscope.stats.tables import Tables


def run(inputs: Inputs) -> Tables:
    bert = inputs.store(BERT) if inputs.has_store(BERT) else None
    rows, training = inputs.sample("certainty"), inputs.params[CertaintyParams].training
    device = training_device(inputs.params.runtime.device)
    return certainty(
        inputs.store(bare_task(inputs.params)), rows, prompted_logits(inputs), bert, training, device
    )


def training_device(name: str) -> str:
    """`runtime.device`, if this machine has it: params.yaml may come from the one that ran the model."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return str(find_device(name))
    except InputError:
        warnings.warn(
            f"The device {name!r} is not available here, so SAPLMA trains on the CPU.", stacklevel=2
        )
        return "cpu"


def prompted_logits(inputs: Inputs) -> dict[str, pd.Series]:
    """For each prompting baseline that was asked, log P(true) − log P(false) by statement id."""
    logits = {}
    for task in FEW_SHOT.values():
        answers = inputs.answers(task)
        logits[task.name] = np.log(answers["p_true"] + 1e-45) - np.log(answers["p_false"] + 1e-45)
    true, false = (inputs.answers(IT_IS[word])["log_probability"] for word in ("true", "false"))
    logits["it_is_true"] = true - false
    return {method: logit for method, logit in logits.items() if len(logit)}
