"""How fast a model should run on a device, before its weights are loaded."""

import time

import torch

from beliefscope.lm.engine.anatomy import Anatomy

SHARE = 0.75  # of the matrix rate that capture reaches


@torch.inference_mode()
def expected_speed(anatomy: Anatomy, dtype: str, device: torch.device) -> float:
    """Tokens a second, from a timed product of the model's width."""
    rows, width = 256 if device.type == "cpu" else 8192, anatomy.d_model
    x, weight = (
        torch.ones(count, width, dtype=getattr(torch, dtype), device=device) for count in (rows, width)
    )
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        torch.nn.functional.linear(x, weight)[0, 0].item()  # which waits for the device
        seconds.append(time.perf_counter() - start)
    weights = sum(parameter.numel() for layer in anatomy.layers for parameter in layer.parameters())
    return SHARE * rows * width**2 / min(seconds) / weights
