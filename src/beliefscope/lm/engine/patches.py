"""Temporary changes to a model's modules. Each is undone when its context ends."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

Change = Callable[[Tensor], Tensor]


def on_input(module: nn.Module, change: Change) -> Any:
    """A context in which the module's first argument passes through `change`."""
    return module.register_forward_pre_hook(lambda _, args: (change(args[0]), *args[1:]))


def on_output(module: nn.Module, change: Change) -> Any:
    """A context in which the module's result, or the first of its results, passes through `change`."""

    def hook(_module: nn.Module, _args: Any, output: Any) -> Any:
        return change(output) if isinstance(output, Tensor) else (change(output[0]), *output[1:])

    return module.register_forward_hook(hook)


@contextmanager
def replaced_method(module: nn.Module, name: str, function: Callable[..., Any]) -> Iterator[None]:
    previous = module.__dict__.get(name)  # accelerate keeps its own wrapper of `forward` here
    module.__dict__[name] = function
    try:
        yield
    finally:
        del module.__dict__[name]
        if previous is not None:
            module.__dict__[name] = previous


@contextmanager
def wide_matmuls(model: nn.Module) -> Iterator[None]:
    """Send float32 linear layers through oneDNN on CPUs with AVX-512, other than Intel's.

    torch's default, MKL, uses only half the vector width on AMD processors. Both compute in float32.
    """
    with ExitStack() as stack:
        if _mkl_is_narrow():
            for module in model.modules():
                plain = type(module) in (nn.Linear, Conv1D) and "forward" not in module.__dict__
                if plain and module.weight.is_cpu and module.weight.dtype == torch.float32:
                    stack.enter_context(replaced_method(module, "forward", partial(onednn_linear, module)))
        yield


@cache
def _mkl_is_narrow() -> bool:
    about = Path("/proc/cpuinfo")
    intel = about.is_file() and "GenuineIntel" in about.read_text()
    return (
        not intel
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.backends.mkldnn.is_available()
    )


def float32_product(x: Tensor, weight: Tensor) -> Tensor:
    """x · weightᵀ, through oneDNN where `wide_matmuls` would use it."""
    if x.is_cpu and _mkl_is_narrow():
        return _onednn(x.float(), weight.float())
    return x.float() @ weight.float().T


def onednn_linear(module: nn.Linear | Conv1D, x: Tensor) -> Tensor:
    weight = module.weight.T if isinstance(module, Conv1D) else module.weight  # GPT-2 stores its transposed
    return _onednn(x, weight, module.bias)


def _onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
