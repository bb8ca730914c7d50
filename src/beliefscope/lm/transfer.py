"""Copy results to the host without stopping a GPU."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

T = TypeVar("T")


class Transfer:
    """On CUDA the copies are queued into pinned memory, and `wait` is the only place that blocks."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        self._copies = [tensor.to("cpu", non_blocking=tensor.is_cuda) for tensor in tensors]
        devices = {tensor.device for tensor in tensors if tensor.is_cuda}
        self._events = [torch.cuda.current_stream(device).record_event() for device in devices]

    def wait(self) -> list[NDArray[np.float32]]:
        for event in self._events:
            event.synchronize()
        return [copy.float().numpy() for copy in self._copies]


def one_behind(items: Iterable[T]) -> Iterator[T]:
    """Hands over each item once the next has been started, so that the device has work meanwhile."""
    held: list[T] = []
    for item in items:
        yield from held
        held = [item]
    yield from held
