"""Copy between host and device while the GPU goes on computing."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

T = TypeVar("T")


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """A copy from ordinary memory would first wait for all the GPU's queued work, and one from pinned memory does not."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def take(tensor: Tensor, indices: ArrayLike, dim: int = 0) -> Tensor:
    """Indexing with a list or an array would wait likewise."""
    return tensor.index_select(dim, to_device(np.array(indices, dtype=np.int64), tensor.device))


class HostCopy:
    """A copy of tensors to the CPU. On CUDA it is asynchronous, into pinned memory, until `wait` is called."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        self._copies = [tensor.to("cpu", non_blocking=tensor.is_cuda) for tensor in tensors]
        devices = {tensor.device for tensor in tensors if tensor.is_cuda}
        self._events = [torch.cuda.current_stream(device).record_event() for device in devices]

    def wait(self) -> list[NDArray[Any]]:
        for event in self._events:
            event.synchronize()
        return [copy.numpy() for copy in self._copies]


class RoundedCopy:
    """A `HostCopy` of activations that the device has rounded to `precision` and checked, so the host need not.

    One that is not finite in that precision comes in float32 instead.
    """

    def __init__(self, tensors: Sequence[Tensor], precision: str) -> None:
        self._tensors, rounded = tensors, [tensor.to(getattr(torch, precision)) for tensor in tensors]
        extremes = [torch.stack(own.aminmax()) for own in rounded] if precision != "float32" else []
        self._copy = HostCopy([*rounded, *extremes])

    def wait(self) -> list[NDArray[Any]]:
        copies = self._copy.wait()
        found, extremes = copies[: len(self._tensors)], copies[len(self._tensors) :]
        for index, own in enumerate(extremes):
            if not np.isfinite(own).all():
                found[index] = self._tensors[index].float().cpu().numpy()
        return found


def prefetch_one(items: Iterable[T]) -> Iterator[T]:
    """Yield each item only after the next has been started, so that the device works while the caller does."""
    held: list[T] = []
    for item in items:
        yield from held
        held = [item]
    yield from held
