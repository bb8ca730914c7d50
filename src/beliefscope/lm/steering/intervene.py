"""Steer the user's own transformers model."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Anatomy, unwrapped
from beliefscope.lm.engine.hooks import CheckedHooks
from beliefscope.lm.engine.patches import replaced_method
from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.loading.tokenizer import load_tokenizer
from beliefscope.lm.steering.edits import Edit, Edits
from beliefscope.lm.steering.exported import IF_MEANT, ExportedIntervention, require_own_weights
from beliefscope.sites import Intervention

_INTERVENED: list[nn.Module] = []  # the first layer of each model that is inside `intervene` now


def is_intervened(anatomy: Anatomy) -> bool:
    return anatomy.layers[0] in _INTERVENED


@contextmanager
def intervene(model: Any, intervention: Intervention) -> Iterator[None]:
    """Within the context, every forward pass has the edits made at each sequence's last real token.

    During `generate` that is the prompt's last token, and then each new one, unless the edit holds only under the prompt
    that it was fitted on. A compiled model runs uncompiled.
    """
    anatomy = Anatomy.of(model)
    edits = Edits.of([intervention], anatomy)
    require_own_weights(anatomy, [intervention])
    prompt = intervention.prompt if isinstance(intervention, ExportedIntervention) else None
    tokens = _SteeredTokens(
        intervention.every_position, prompt.checker(_tokenizer_of(anatomy.model)) if prompt else None
    )

    def steer(edit: Edit, x: Tensor) -> Tensor:
        return torch.where(tokens.chosen.to(x.device)[..., None], x + edit.change(x), x)

    hooks = CheckedHooks(anatomy, ((place, partial(steer, edit)) for place, edit in edits.places.items()))
    depth = 0  # the user may call the model or any module around its layers. The outermost call is the pass

    def enter(module: nn.Module, args: Any, kwargs: dict[str, Any]) -> None:
        nonlocal depth
        depth += 1
        if depth == 1:
            # A wrapper hands its arguments on, so they are named as the model inside it names them.
            names = inspect.signature(unwrapped(module).forward).parameters
            tokens.choose(dict(zip(names, args, strict=False)) | kwargs)
            hooks.start(tokens.chosen.shape)

    def leave(_module: nn.Module, _args: Any, output: Any) -> None:
        nonlocal depth
        depth -= 1
        if depth == 0 and output is not None:  # None if the pass has raised
            hooks.verify()

    with ExitStack() as stack, hooks.attached():
        _INTERVENED.append(anatomy.layers[0])
        stack.callback(_INTERVENED.remove, anatomy.layers[0])
        for module in _around(model, anatomy.layers[0]):
            stack.enter_context(module.register_forward_pre_hook(enter, with_kwargs=True))
            stack.enter_context(module.register_forward_hook(leave, always_call=True))
        if hasattr(inner := unwrapped(model), "generate"):
            generate = partial(tokens.generate, inner.generate, inner.generation_config)
            stack.enter_context(replaced_method(inner, "generate", generate))
            prepare = tokens.watching(inner.prepare_inputs_for_generation)
            stack.enter_context(replaced_method(inner, "prepare_inputs_for_generation", prepare))
        yield


class _SteeredTokens:
    """Which tokens of the current forward pass are steered.

    `generate` may feed the prompt in chunks, several new tokens at once, or everything again at each step. So while
    it runs, tokens are chosen by their place in the whole sequence.
    """

    def __init__(self, every_position: bool, check_prompts: Callable[[list[list[int]]], None] | None) -> None:
        """With `check_prompts`, only the prompts that pass it are steered, and no new token is."""
        self._every_position, self._check_prompts = every_position, check_prompts
        self.chosen = torch.empty(0, 0, dtype=torch.bool)  # [sequence, position]
        self._prompt: Tensor | None = None  # while generating, the prompts' attention mask
        self._fed = 0  # where in the whole sequence the last pass ended

    def generate(self, original: Callable[..., Any], defaults: Any, /, *args: Any, **kwargs: Any) -> Any:
        configs = [*args[1:2], kwargs.get("generation_config"), defaults]
        scales = [kwargs.get("guidance_scale"), *(getattr(c, "guidance_scale", None) for c in configs)]
        if next((scale for scale in scales if scale is not None), 1) != 1:
            raise InputError(
                "`intervene` cannot steer the second, unconditional pass that guidance_scale makes."
            )
        given = [*args[:1], *map(kwargs.get, ("inputs_embeds", "inputs", "input_ids"))]
        prompt = next((value for value in given if value is not None), torch.ones(1, 1))
        mask, outer = kwargs.get("attention_mask"), (self._prompt, self._fed)
        self._prompt, self._fed = torch.ones(prompt.shape[:2]) if mask is None else mask, 0
        try:
            self._check(prompt, self._prompt)
            return original(*args, **kwargs)
        finally:
            self._prompt, self._fed = outer

    def watching(self, prepare_inputs: Callable[..., Any]) -> Callable[..., Any]:
        """Any `generate` calls this method at each step, which shows up one that has bypassed ours."""

        @wraps(prepare_inputs)  # transformers reads its signature
        def watched(*args: Any, **kwargs: Any) -> Any:
            if self._prompt is None and not self._every_position:
                warnings.warn(
                    "This `generate` was taken from the model before `intervene` began, so only the last token of "
                    "each pass is steered. That is wrong without a cache, or with chunked prefill or drafted tokens. "
                    "Call `model.generate` inside the context.",
                    stacklevel=1,
                )
            return prepare_inputs(*args, **kwargs)

        return watched

    def choose(self, arguments: dict[str, Any]) -> None:
        given = [arguments.get(name) for name in ("input_ids", "inputs_embeds")]
        rows, length = next(value for value in given if value is not None).shape[:2]
        if self._every_position:
            self.chosen = torch.ones(rows, length, dtype=torch.bool)
            return
        if self._prompt is None:
            is_real = _real_tokens(arguments.get("attention_mask"), rows, length)
            self._check(arguments.get("input_ids"), is_real)
            self.chosen = _last_real(is_real)
            return
        end = self._tokens_before(arguments.get("cache"), length) + length
        beams = rows // len(self._prompt)
        prompt = _last_real(self._prompt).repeat_interleave(beams, 0)
        if end <= prompt.shape[1] <= self._fed:
            raise InputError(
                "`intervene` cannot tell which tokens to steer, since `generate` has gone back into the prompt. "
                "Use greedy decoding, sampling or beam search."
            )
        whole = nn.functional.pad(prompt, (0, max(end - prompt.shape[1], 0)), value=not self._check_prompts)
        self.chosen, self._fed = whole[:, end - length : end], end

    def _check(self, ids: Tensor | None, is_real: Tensor) -> None:
        if not self._check_prompts:
            return
        if ids is None or ids.is_floating_point():
            raise InputError(
                f"This edit holds only under its own prompt, which embeddings do not show. {IF_MEANT}"
            )
        self._check_prompts(
            [row[real.to(row.device) != 0].tolist() for row, real in zip(ids, is_real, strict=True)]
        )

    def _tokens_before(self, cache: Any, length: int) -> int:
        """How many tokens of the sequence come before a pass of this length."""
        with suppress(ValueError):  # a recurrent state has no length
            if cache is not None and (cached := int(cache.get_seq_length())):
                return cached
        # With no count to go by, a pass that is longer than all that came before it starts over.
        return 0 if length > self._fed else self._fed


def _tokenizer_of(model: Any) -> Any:
    name = model.name_or_path
    try:
        revision = "sha256:" if Path(name).is_dir() else getattr(model.config, "_commit_hash", None) or "main"
        return load_tokenizer(Identity(name, revision, ""))
    except InputError as error:
        raise InputError(
            f"This edit holds only under its own prompt, and it takes the model's tokenizer to check that. "
            f"{error} {IF_MEANT}"
        ) from None


def _real_tokens(mask: Any, rows: int, length: int) -> Tensor:
    """[sequence, position] nonzero at the tokens of a pass that are not padding."""
    if isinstance(mask, Tensor) and mask.ndim == 2:
        return mask[:, -length:]
    if mask is None or length == 1:
        return torch.ones(rows, length)
    if isinstance(mask, Tensor) and mask.shape[2:] == (length, length):
        sees_itself = mask[:, 0].diagonal(dim1=-2, dim2=-1).expand(rows, length)
        return sees_itself == 0 if mask.is_floating_point() else sees_itself
    raise InputError(
        "`intervene` cannot find each sequence's last token in this attention mask. "
        "Give one of the shape [sequence, position]."
    )


def _last_real(mask: Tensor) -> Tensor:
    """[sequence, position] true at each sequence's last token that is not padding, which may be on either side."""
    order = torch.arange(1, mask.shape[1] + 1, device=mask.device) * (mask != 0)
    return order == order.amax(1, keepdim=True)


def _around(model: nn.Module, layer: nn.Module) -> list[nn.Module]:
    """The model, and each of its modules that holds the layer."""
    path = next(name for name, module in model.named_modules() if module is layer).split(".")
    return [model.get_submodule(".".join(path[:length])) for length in range(len(path) - 1)]
