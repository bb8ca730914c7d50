"""An edit as a control vector for llama.cpp, which adds `direction.N` to the output of layer N, counted from 0."""

from pathlib import Path

import numpy as np

from beliefscope.errors import InputError
from beliefscope.sites import Intervention


def write_control_vector(intervention: Intervention, family: str, description: str, path: Path) -> None:
    try:
        from gguf import GGUFWriter
    except ModuleNotFoundError:
        raise InputError("A .gguf file needs the package gguf. Install it, or beliefscope[gguf].") from None
    for site in intervention.vectors:
        if site.head is not None:
            raise InputError(
                f"A control vector cannot hold an edit at {site}. It is added after a whole layer, and a head's "
                "output passes through that layer's MLP first. Use the kind 'residual', or bake a checkpoint."
            )
        if site.layer == 0:
            raise InputError(
                "llama.cpp cannot apply a control vector at layer 0. Use a smaller k, or a checkpoint."
            )
    writer = GGUFWriter(path, "controlvector")
    writer.add_description(description)
    writer.add_string("controlvector.model_hint", family)
    writer.add_uint32("controlvector.layer_count", len(intervention.vectors))
    for site, vector in intervention.vectors.items():
        writer.add_tensor(f"direction.{site.layer}", np.asarray(vector, dtype=np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
