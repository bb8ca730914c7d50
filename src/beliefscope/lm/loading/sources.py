"""Calls to `from_pretrained`: what they are given, what they may not fetch, and how their failures are worded."""

import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from safetensors import SafetensorError
from transformers.utils import logging

from beliefscope.errors import InputError
from beliefscope.lm.loading.devices import is_out_of_memory
from beliefscope.lm.loading.folders import lfs_pointers
from beliefscope.lm.loading.identity import Identity

# Left alone, transformers downloads kernel code for a GPU, and a second, converted copy of a .bin checkpoint.
NOTHING_BUT_THE_MODEL = {"USE_HUB_KERNELS": "0", "DISABLE_SAFETENSORS_CONVERSION": "1"}
_EXPLAIN_THEMSELVES = (OSError, ValueError, RuntimeError, ImportError)
# What torch says of a .bin file that is cut short. The last is a seek before the file's start.
_DAMAGE = ("PytorchStreamReader", "zip archive", "unexpected EOF", "[Errno 22]")


def source(part: Identity) -> dict[str, Any]:
    """The arguments that make `from_pretrained` load exactly this model."""
    revision = None if part.is_folder else part.revision
    return {"pretrained_model_name_or_path": part.model, "revision": revision, "trust_remote_code": False}


@contextmanager
def explained(identity: Identity, what: str) -> Iterator[None]:
    """Silence the warnings of transformers, and turn a failure to load `what` into an InputError."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        with (
            mock.patch.dict(os.environ, NOTHING_BUT_THE_MODEL),
            mock.patch("transformers.integrations.hub_kernels.get_kernel_hub", _refuse_kernel, create=True),
        ):
            yield
    except InputError:
        raise
    except Exception as error:  # a malformed file can raise anything, and tokenizers raises a bare Exception
        raise InputError(
            f"Cannot load the {what} of {identity.model!r}: {_cause(identity, error)}"
        ) from error
    finally:
        logging.set_verbosity(verbosity)


def _refuse_kernel(name: str, **_: Any) -> None:
    """Some quantisation methods ask for their kernel whatever the environment says."""
    raise ImportError(f"it needs code from the hub, {name}, which is never fetched. Use unquantised weights.")


def _cause(identity: Identity, error: BaseException) -> str:
    first_line = next(iter(str(error).strip().splitlines()), type(error).__name__)
    if is_out_of_memory(error):
        return "it does not fit on the device. Set `runtime.device_map` to auto, or use a narrower dtype."
    for part in identity.parts:
        if Path(part.model).is_dir() and (pointers := lfs_pointers(Path(part.model))):
            return f"{pointers[0]} is only a Git LFS pointer. Run `git lfs pull` in {part.model}."
    if isinstance(error, pickle.UnpicklingError):  # torch's own message advises running the file's code
        return "a .bin file is damaged, or holds code beside its weights. Copy it again, or save it as safetensors."
    if isinstance(error, SafetensorError | EOFError) or any(sign in first_line for sign in _DAMAGE):
        return f"a file is cut short or damaged ({first_line.split('. ')[0]}). Copy or download it again."
    if isinstance(error, _EXPLAIN_THEMSELVES):
        return first_line
    return f"a file may be malformed, since reading it raised {type(error).__name__}: {first_line}"
