"""Apply a PEFT adapter to its base model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch
from transformers.utils import find_adapter_config_file

from beliefscope.errors import InputError
from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.loading.sources import explained, source

NAME = "default"  # by which PEFT knows a model's only adapter


@contextmanager
def adapters_ignored() -> Iterator[None]:
    """Seeing an adapter, transformers would apply it, perhaps to another base, and say nothing of missing weights."""
    with (
        mock.patch("transformers.models.auto.auto_factory.find_adapter_config_file", return_value=None),
        mock.patch("transformers.integrations.peft.find_adapter_config_file", return_value=None),
    ):
        yield


def require_no_adapter(identity: Identity) -> None:
    """Older versions overlooked adapters, so an identity that one of them stored may lack the model's adapter."""
    with explained(identity, "weights"):
        found = find_adapter_config_file(identity.model, revision=_revision(identity))
    if found:
        raise identity.overlooked_adapter()


def load_adapter_config(identity: Identity) -> Any:
    import peft  # slow to import, and most models do without it

    with explained(identity, "adapter"):
        try:
            config = peft.PeftConfig.from_pretrained(identity.model, revision=_revision(identity))
        except (KeyError, TypeError) as error:
            raise ValueError(
                f"peft {peft.__version__} does not understand its configuration ({error})."
            ) from None
    if config.is_prompt_learning:
        raise InputError(
            f"Cannot use the adapter {identity.model!r}: it puts learned tokens before each prompt. "
            "Adapters that change weights, such as LoRA, can be used."
        )
    if getattr(config, "layer_replication", None):
        raise InputError(
            f"Cannot use the adapter {identity.model!r}: it adds layers to its base. Merge it, and save the "
            "whole model with its new number of layers."
        )
    return config


def adapts_multimodal_model(identity: Identity) -> bool:
    """Whether the adapter's weights are named for a text model that lies inside a multimodal one."""
    return any(".language_model." in name for name in _weights(identity))


def with_adapter(model: Any, identity: Identity, offload_folder: str) -> Any:
    """The adapter is not merged, since a 16-bit weight would round much of a small change away."""
    config, revision = load_adapter_config(identity), _revision(identity)
    import peft

    # PEFT saves a resized embedding twice, as it does the trained rows of a tied one, and reads only one copy.
    copies = [".modules_to_save.weight"]
    if model.get_output_embeddings().weight is model.get_input_embeddings().weight:
        copies.append(".lm_head.token_adapter.trainable_tokens_delta")
    options = {"revision": revision, "offload_folder": offload_folder}
    with explained(identity, "adapter"), torch.random.fork_rng(devices=[]):
        _fit_vocabulary(model, _weights(identity), getattr(config, "trainable_token_indices", None))
        try:
            model = peft.PeftModel.from_pretrained(model, identity.model, config=config, **options)
        except RuntimeError as error:
            if "size mismatch" not in str(error):
                raise
            raise ValueError(
                f"its shapes do not fit {identity.base!r}. Name its own base with `base`."
            ) from None
        report = model.load_adapter(identity.model, NAME, **options)  # only this call says what was left over
    unused = [key for key in report.unexpected_keys if not key.endswith(tuple(copies))]
    if unmatched := [*report.missing_keys, *unused]:
        raise InputError(
            f"The adapter {identity.model!r} does not fit {identity.base!r}: {len(unmatched)} weights, such as "
            f"{unmatched[0]}, are in only one of them. Name the model that it was trained on with `base`."
        )
    return model


def _weights(identity: Identity) -> dict[str, torch.Tensor]:
    import peft

    with explained(identity, "adapter"):
        return peft.load_peft_weights(identity.model, "cpu", revision=_revision(identity))


def _revision(identity: Identity) -> str | None:
    return source(identity.parts[0])["revision"]


def _fit_vocabulary(model: Any, weights: dict[str, torch.Tensor], trained_tokens: Any) -> None:
    """A fine-tune that added tokens has saved its whole embedding with the adapter, or else the rows that it trained.

    `trained_tokens` is a list of ids for the input embedding, or such a list for each module's name.
    """
    paths = {module: name for name, module in model.named_modules()}
    embedding, head = model.get_input_embeddings(), model.get_output_embeddings()
    size = len(embedding.weight)
    for name, saved in weights.items():
        if (
            name.replace(".base_layer", "")
            .replace(".token_adapter", "")
            .endswith(f"{paths[embedding]}.weight")
        ):
            if len(saved) != size:
                model.resize_token_embeddings(len(saved), mean_resizing=False)
            return
    by_module = (
        trained_tokens if isinstance(trained_tokens, dict) else {paths[embedding]: trained_tokens or []}
    )
    if not (
        added := set(range(size, 1 + max((max(ids, default=0) for ids in by_module.values()), default=0)))
    ):
        return
    for module in [embedding] if head.weight is embedding.weight else [embedding, head]:
        trained = {token for name, ids in by_module.items() if paths[module].endswith(name) for token in ids}
        if not added <= trained:
            raise ValueError(
                f"it adds tokens, and lacks their rows of {paths[module]}, which would be left random. "
                "Save it again with `save_embedding_layers=True`."
            )
    model.resize_token_embeddings(size + len(added), mean_resizing=False)
