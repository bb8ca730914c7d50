"""Load a model's configuration, tokenizer and weights, and explain any failure in one message."""

import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.models.auto import modeling_auto
from transformers.utils import logging

from beliefscope.errors import InputError
from beliefscope.lm.identity import Identity, resolve_revision

DTYPES = ("float32", "bfloat16", "float16")


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def identify(name: str, revision: str | None = None, dtype: str = "auto", device: str = "auto") -> Identity:
    """Pin the revision and dtype, and refuse what is not a decoder-only model. Loads no weights."""
    if dtype == "auto":
        # Left alone, transformers takes the checkpoint's bfloat16, which most CPUs only emulate.
        native = find_device(device).type == "cuda" and torch.cuda.is_bf16_supported(
            including_emulation=False
        )
        dtype = "bfloat16" if native else "float32"
    if dtype not in DTYPES:
        raise InputError(f"dtype is {dtype!r}; allowed are auto, {', '.join(DTYPES)}.")
    identity = Identity(name, resolve_revision(name, revision), dtype)
    config = load_config(identity)
    kind = config.model_type
    encoder = kind in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", 0)
    if encoder or config.is_encoder_decoder or kind not in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        if config.is_encoder_decoder:
            what = "an encoder-decoder"
        elif encoder:
            what = "encoder-only"
        else:
            what = "no decoder"
        raise InputError(
            f"Cannot use the model {name!r}: its architecture, {kind}, is {what}. "
            "Use a decoder-only language model, such as HuggingFaceTB/SmolLM2-360M-Instruct."
        )
    return identity


def load_config(identity: Identity) -> Any:
    with explained(identity, "configuration"):
        return AutoConfig.from_pretrained(**source(identity))


def load_tokenizer(identity: Identity) -> Any:
    with explained(identity, "tokenizer"):
        tokenizer = AutoTokenizer.from_pretrained(**source(identity))
    if not set(tokenizer("a b", add_special_tokens=False).input_ids) - set(tokenizer.all_special_ids):
        raise InputError(
            f"The model {identity.model!r} has no usable tokenizer. Save one beside its weights."
        )
    return tokenizer


def load_weights(
    identity: Identity, device: str = "auto", *, device_map: Any = None, random_seed: int | None = None
) -> Any:
    """The model in evaluation mode. With `random_seed`, it is randomly initialised and no weights are read.

    `device_map` is passed to transformers, and takes the place of `device`.
    """
    config = load_config(identity)
    options: dict[str, Any] = {"dtype": getattr(torch, identity.dtype)}
    if getattr(config.get_text_config(decoder=True), "attn_logit_softcapping", None):
        options["attn_implementation"] = "eager"  # the fused kernel cannot cap attention logits
    if random_seed is not None:
        with torch.random.fork_rng(devices=[]), explained(identity, "architecture"):
            torch.manual_seed(random_seed)
            return AutoModelForCausalLM.from_config(config, **options).to(find_device(device)).eval()
    offload = tempfile.TemporaryDirectory(prefix="beliefscope-")  # for layers that are offloaded to disk
    placement = {"device_map": device_map or find_device(device), "offload_folder": offload.name}
    with explained(identity, "weights"):
        model, info = AutoModelForCausalLM.from_pretrained(
            **source(identity), **options, **placement, output_loading_info=True
        )
    if missing := sorted(info["missing_keys"]):
        raise InputError(
            f"The checkpoint of {identity.model!r} lacks {len(missing)} weights, such as {missing[0]}, "
            "which would be left random. Use a complete causal language model."
        )
    weakref.finalize(model, offload.cleanup)
    return model.eval()


def load_outline(identity: Identity) -> Any:
    """The architecture without weights, for its shapes."""
    with torch.device("meta"):
        return AutoModelForCausalLM.from_config(load_config(identity))


def find_device(name: str) -> torch.device:
    if name == "auto":
        return best_device()
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"The device {name!r} is not available here. Use auto, cpu, cuda or mps.") from None


def source(identity: Identity) -> dict[str, Any]:
    """The arguments that make `from_pretrained` load exactly this model."""
    revision = None if identity.is_folder else identity.revision
    return {"pretrained_model_name_or_path": identity.model, "revision": revision, "trust_remote_code": False}


@contextmanager
def explained(identity: Identity, part: str) -> Iterator[None]:
    """Silence the warnings of transformers, and turn a failure to load `part` into an InputError."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    except torch.OutOfMemoryError:
        raise InputError(
            f"{identity.model!r} does not fit on the device. Set `runtime.device_map` to auto."
        ) from None
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"Cannot load the {part} of {identity.model!r}: {cause}") from None
    finally:
        logging.set_verbosity(verbosity)
