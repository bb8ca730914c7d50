"""transformers' own `generate`, a token at a time, with the model standing still between the tokens."""

import threading
from collections.abc import Generator
from queue import SimpleQueue
from typing import Any

import torch
from transformers import StoppingCriteria

from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import unwrapped
from beliefscope.lm.engine.trie import Tokens

_ONE_AT_A_TIME = (
    "A reply can be watched only if one token of one reply is written at each step. Leave out beams, an assistant "
    "model, prompt lookup, guidance and `num_return_sequences`."
)


def stream(model: Any, prompt: Tokens, **options: Any) -> Generator[tuple[int, float]]:
    """Each new token with its log-probability under the model itself, before any temperature or penalty.

    `generate` cannot be paused, so it runs in a thread that waits while the caller holds a token. The caller may thus
    use the model meanwhile. Closing the generator ends the generation.
    """
    handover, ids = _Handover(len(prompt)), torch.tensor([prompt], device=model.device)
    options["stopping_criteria"] = [*(options.get("stopping_criteria") or ()), handover]

    def generate() -> None:
        try:
            with unwrapped(model).register_forward_hook(handover.note_logits):
                model.generate(ids, attention_mask=torch.ones_like(ids), **options)
            handover.steps.put(None)
        except BaseException as error:
            handover.steps.put(error)

    handover.thread = threading.Thread(target=generate, daemon=True)
    handover.thread.start()
    try:
        while (step := handover.steps.get()) is not None:
            if isinstance(step, BaseException):
                raise step
            yield step
            handover.stops.put(False)
    finally:
        handover.stops.put(True)
        handover.thread.join()


class _Handover(StoppingCriteria):
    """`generate` calls it after each token."""

    def __init__(self, length: int) -> None:
        self.steps: SimpleQueue[tuple[int, float] | BaseException | None] = SimpleQueue()
        self.stops: SimpleQueue[bool] = SimpleQueue()
        self.thread: threading.Thread | None = None
        self._length, self._logits, self._has_stopped = length, list[torch.Tensor](), False

    def note_logits(self, _module: Any, _args: Any, output: Any) -> None:
        if threading.current_thread() is self.thread:  # the caller's own passes come through here too
            self._logits.append(output.logits[0, -1].clone())

    def __call__(self, input_ids: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        self._length += 1
        if input_ids.shape != (1, self._length):
            raise InputError(_ONE_AT_A_TIME)
        if not self._has_stopped:
            token = int(input_ids[0, -1])
            self.steps.put((token, float(self._logits[-1].float().log_softmax(-1)[token])))
            self._logits.clear()
            self._has_stopped = self.stops.get()
        return torch.full((1,), self._has_stopped, device=input_ids.device)
