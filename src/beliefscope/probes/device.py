"""The device on which probes are fitted. It is the CPU, unless a run has named its own."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import torch

T = TypeVar("T")

_named = ["cpu"]  # not a context variable, since the threads of a sweep must see it too
_accelerator = threading.Lock()  # threads take turns, which bounds its memory, and which MPS needs


@contextmanager
def fitting_on(name: str) -> Iterator[None]:
    """`name` is a value of `runtime.device`."""
    _named.append(name)
    try:
        yield
    finally:
        _named.pop()


def on_device(work: "Callable[[torch.device], T]") -> T:
    """Runs `work` on the named device. The CPU stands in where that is absent, as on a laptop, or has no room."""
    import torch

    if (device := _device()).type != "cpu":
        try:
            with _accelerator:
                return work(device)
        except RuntimeError as error:
            if "out of memory" not in str(error):
                raise
            print(f"warning: {device} has no room for a probe, so it is fitted on the CPU.", file=sys.stderr)
    return work(torch.device("cpu"))


def _device() -> "torch.device":
    import torch

    present = None if _named[-1] == "cpu" else torch.accelerator.current_accelerator(check_available=True)
    if present is None or present.type not in ("cuda", "mps"):
        return torch.device("cpu")
    named = present if _named[-1] == "auto" else torch.device(_named[-1])
    return named if named.type == present.type else torch.device("cpu")
