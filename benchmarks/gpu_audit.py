"""A whole audit of a model with random weights, timed step by step. `gpu.py --audit` runs it."""

import subprocess
import tempfile
import threading
import time
from collections.abc import Hashable
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from transformers import AutoTokenizer

import beliefscope as bs
from beliefscope.params.yaml_files import plain_data, read_yaml
from beliefscope.progress import Progress
from beliefscope.workspace.templates import PROFILES

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
GOAL_SECONDS = {"paper1": 600, "paper2": 300}  # on an H100
TINY = {
    "datasets": ["facts"],
    "augment": {"per_domain": 12},
    "steer": {"statements": 8, "random_directions": 2},
}


def params_of(profile: str, is_tiny: bool) -> dict[str, Any]:
    """Random weights never say True or False, and the steering must run all the same."""
    params = plain_data(read_yaml(PROFILES / f"{profile}.yaml"))
    del params["models"]
    for section in params.values():
        if isinstance(section, dict) and isinstance(section.get("enabled"), list):
            section["enabled"] = True
    for name in ("use", "reliance"):
        params[name]["min_answer_mass"] = 0
    if is_tiny:
        params |= TINY | {"export": {"enabled": False}}
        params["certainty"]["baselines"] = []
    return params


def record_load(device: torch.device, readings: list[tuple[float, float]]) -> None:
    """Five times a second, the time and the share of it in which a kernel ran."""
    card = f"GPU-{torch.cuda.get_device_properties(device).uuid}"
    command = ["nvidia-smi", f"--id={card}", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
    while True:
        readings.append((time.perf_counter(), float(subprocess.check_output(command)) / 100))
        time.sleep(0.2)


def timed_audit(model: Any, profile: str, *, is_tiny: bool) -> None:
    lm, readings = (
        bs.LanguageModel(model, AutoTokenizer.from_pretrained(TOKENIZER)),
        list[tuple[float, float]](),
    )
    if model.device.type == "cuda":
        threading.Thread(target=record_load, args=(model.device, readings), daemon=True).start()
    starts, start_step = {"statements": time.perf_counter()}, Progress.start

    def start(self: Progress, step: Hashable, doing: str) -> None:
        starts[step[1]] = time.perf_counter()
        start_step(self, step, doing)

    with tempfile.TemporaryDirectory() as folder, patch.object(Progress, "start", start):
        bs.audit(
            lm, params=params_of(profile, is_tiny) | {"runtime": {"device": str(model.device)}}, folder=folder
        )
        times = [*starts.values(), time.perf_counter()]
    for name, first, last in [*zip(starts, times, times[1:], strict=False), ("in all", times[0], times[-1])]:
        load = [share for when, share in readings if first <= when < last]
        print(
            f"{name:<14}{last - first:7.1f} s"
            + (f"   the card is busy for {np.mean(load):.0%}" if load else "")
        )
    print(f"The goal on an H100 is {GOAL_SECONDS[profile]} s.")
