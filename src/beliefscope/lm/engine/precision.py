"""Compute in float32 with weights that are stored in 16 bits, without holding a float32 copy of the model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

import torch
from accelerate.utils import align_module_device
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from beliefscope.lm.engine.patches import float32_product, replaced_method

T = TypeVar("T")

NARROW = (torch.bfloat16, torch.float16)
HEAD_ROWS = 512  # of the unembedding, widened at a time. So few stay in a CPU's cache

# The operations that take weights and insist on one dtype. The others promote their result to float32 by themselves.
_WIDENED = {
    functional.linear,
    functional.layer_norm,
    functional.rms_norm,
    functional.scaled_dot_product_attention,
    torch.conv1d,
    torch.addmm,
    torch.baddbmm,
    torch.bmm,
    torch.matmul,
    Tensor.matmul,
    Tensor.baddbmm,
}


@contextmanager
def float32_head(model: Any) -> Iterator[None]:
    """Logits can be in the hundreds, where 16 bits cannot tell the logit of "True" from that of "False"."""
    with ExitStack() as stack:
        for part in model.get_output_embeddings().modules():  # an adapter may have wrapped the head
            if type(part) is nn.Linear and part.weight.dtype in NARROW:
                stack.enter_context(replaced_method(part, "forward", partial(_logits, part)))
        yield


def _logits(head: nn.Linear, x: Tensor) -> Tensor:
    with align_module_device(head):  # it may be offloaded
        weight = head.weight
        rows = x.flatten(0, -2).to(weight.device)
        # ROCm calls its devices "cuda" too, but has no such product.
        if rows.is_cuda and not torch.version.hip and rows.dtype == weight.dtype:
            logits = torch.mm(rows, weight.T, out_dtype=torch.float32)  # at the speed of 16 bits
        else:
            logits = torch.cat([float32_product(rows, part) for part in weight.split(HEAD_ROWS)], -1)
        if head.bias is not None:
            logits = logits + head.bias
    return logits.unflatten(0, x.shape[:-1]).to(x.device)


class Float32Arithmetic(TorchFunctionMode):
    """A context in which each weight is widened for the one operation that uses it."""

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if function in _WIDENED:
            return function(*map(_widened, args), **{name: _widened(value) for name, value in kwargs.items()})
        result = function(*args, **kwargs)
        return _widened(result) if function is functional.embedding else result


def in_float32(compute: Callable[[], T]) -> T | None:
    """The result under float32 arithmetic, or None if the model has an operation that cannot be widened."""
    try:
        with Float32Arithmetic():
            return compute()
    except RuntimeError:
        return None


def _widened(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.dtype in NARROW else value
