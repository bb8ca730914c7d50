"""Hooks that prove that they ran. A hook that is skipped, or that sees other rows, would be wrong in silence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from math import prod

import torch
from torch import Tensor

from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Anatomy, Place
from beliefscope.lm.engine.patches import Change


class CheckedHooks:
    """Passes the activations at some places through changes, in order. Call `start` and `verify` around each pass."""

    def __init__(self, anatomy: Anatomy, changes: Iterable[tuple[Place, Change]]) -> None:
        self._anatomy, self._changes = anatomy, list(changes)
        self._calls: Counter[int] = Counter()
        self._tokens: tuple[int, ...] = ()

    @contextmanager
    def attached(self) -> Iterator[None]:
        # Compiled code would go on without the hooks that were added after it was compiled.
        with ExitStack() as stack, torch.compiler.set_stance("force_eager"):
            for index, (place, _) in enumerate(self._changes):
                stack.enter_context(self._anatomy.tap(place, partial(self._checked, index)))
            yield

    def start(self, tokens: Sequence[int]) -> None:
        """`tokens` is the shape of the pass's input, [sequence, position]."""
        self._tokens = tuple(tokens)
        self._calls.clear()

    def verify(self) -> None:
        for index, (place, _) in enumerate(self._changes):
            if (calls := self._calls[index]) != 1:
                raise self._refusal(place, f"the module ran {calls} times in one forward pass, and not once")

    def _checked(self, index: int, x: Tensor) -> Tensor:
        place, change = self._changes[index]
        self._calls[index] += 1
        expected = (*self._tokens, prod(self._anatomy.shape(place)))
        if x.shape not in (expected, (prod(self._tokens), expected[-1])):
            raise self._refusal(
                place,
                f"the activations have the shape {tuple(x.shape)}, and not one vector a token, {expected}",
            )
        return change(x.reshape(expected)).reshape(x.shape)

    def _refusal(self, place: Place, cause: str) -> InputError:
        kind, layer = place
        return InputError(
            f"Cannot read or steer the {kind} of layer {layer} of this {self._anatomy.config.model_type} model "
            f"exactly: {cause}."
        )
