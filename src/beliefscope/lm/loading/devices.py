"""Choose a device and a dtype, and name them."""

import os
import re
import shutil
import warnings

import torch

from beliefscope.errors import InputError

DTYPES = ("float32", "bfloat16", "float16")
_NO_MEMORY = re.compile("out of memory|can't allocate memory|Invalid buffer size")


def find_device(name: str) -> torch.device:
    if name == "auto":
        return _best_device()
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        remedy = _unused_gpu() or "Use auto, cpu, cuda or mps."
        raise InputError(f"The device {name!r} is not available here. {remedy}") from None


def describe(device: torch.device) -> str:
    return f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else str(device)


def placement(model: torch.nn.Module) -> str:
    """The devices that hold a model's weights."""
    devices = dict.fromkeys(parameter.device for parameter in model.parameters())
    return " and ".join("offloaded storage" if d.type == "meta" else describe(d) for d in devices)


def auto_dtype(checkpoint: torch.dtype | None, device: torch.device) -> str:
    """On CUDA, the dtype that the checkpoint was saved in. Elsewhere float32, since most CPUs only emulate 16 bits.

    A model that was trained in float16, such as Pythia, loses its small differences in bfloat16.
    """
    if device.type == "cuda" and checkpoint == torch.float16:
        return "float16"
    if device.type == "cuda" and checkpoint == torch.bfloat16:
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"
    return "float32"


def has_native_bfloat16() -> bool:
    """Whether the CPU is an x86 with instructions for it, as AMD's since Zen 4 and Intel's with AMX are."""
    return torch.cpu._is_avx512_bf16_supported()


def dtype_name(model: torch.nn.Module) -> str:
    """As `DTYPES` and the params spell it."""
    return str(model.dtype).removeprefix("torch.")


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has an exception of its own for this."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or bool(_NO_MEMORY.search(str(error)))


def _best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    if cause := _unused_gpu():
        warnings.warn(f"Using the CPU. {cause}", stacklevel=2)
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def _unused_gpu() -> str:
    """Why torch cannot use an NVIDIA GPU that this machine seems to have."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if torch.cuda.is_available() or hidden or not shutil.which("nvidia-smi"):
        return ""
    build = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "without CUDA"
    return (
        f"This machine has an NVIDIA driver, but torch {torch.__version__}, which was built {build}, finds no GPU. "
        "Install a build for the CUDA version that `nvidia-smi` shows: https://pytorch.org/get-started/locally/"
    )
