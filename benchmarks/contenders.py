"""Other ways to capture every layer's last-token residual. `speed.py` runs this in the peers' environment.

    python contenders.py NAME MODEL PROMPTS.json RESULT.npz

Each contender gets the prompts sorted by length, float32, and its best batch size.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

BATCH_SIZES = (8, 16, 32, 64)
Batch = Callable[[list[str]], torch.Tensor]  # → [prompt, layer, d_model]


def _padded(name: str) -> Callable[[list[str]], tuple[Any, Any]]:
    """Right-padded inputs, and the index of their last tokens."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="right")

    def encode(prompts: list[str]) -> tuple[Any, Any]:
        inputs = tokenizer(prompts, padding=True, return_tensors="pt")
        return inputs, (torch.arange(len(prompts)), inputs.attention_mask.sum(1) - 1)

    return encode


def baseline(name: str) -> Batch:
    """Plain transformers with hooks, and no LM head."""
    from transformers import AutoModel

    model, encode, seen = AutoModel.from_pretrained(name, dtype=torch.float32).eval(), _padded(name), []
    for block in model.layers:
        block.register_forward_hook(lambda _module, _args, output: seen.append(output))

    def run(prompts: list[str]) -> torch.Tensor:
        inputs, last = encode(prompts)
        seen.clear()
        model(**inputs, use_cache=False)
        return torch.stack([hidden[last] for hidden in seen], 1)

    return run


def transformer_lens(name: str) -> Batch:
    from transformer_lens.model_bridge import TransformerBridge

    model, encode = (
        TransformerBridge.boot_transformers(name, device="cpu", dtype=torch.float32),
        _padded(name),
    )
    hooks = [f"blocks.{layer}.hook_out" for layer in range(model.cfg.n_layers)]

    def run(prompts: list[str]) -> torch.Tensor:
        inputs, last = encode(prompts)
        options = {
            "names_filter": hooks,
            "stop_at_layer": len(hooks),
            "attention_mask": inputs.attention_mask,
        }
        _, cache = model.run_with_cache(inputs.input_ids, **options)
        return torch.stack([cache[hook][last] for hook in hooks], 1)

    return run


def nnsight(name: str) -> Batch:
    import nnsight

    model, encode = nnsight.TransformersModel(name, dispatch=True, dtype=torch.float32), _padded(name)

    def run(prompts: list[str]) -> torch.Tensor:
        inputs, last = encode(prompts)
        with model.trace(**inputs) as tracer:
            found = nnsight.save([])
            for block in model.model.layers:
                found.append(block.output[last])
            tracer.stop()  # before the LM head
        return torch.stack(found, 1)

    return run


def lmprobe(name: str) -> Batch:
    from lmprobe.extraction import ActivationExtractor

    extractor = ActivationExtractor(name, "cpu", "all", dtype=torch.float32)
    layers = extractor.layer_indices

    def run(prompts: list[str]) -> torch.Tensor:
        values, mask = extractor.extract_batch(prompts, layers)
        last = (mask * torch.arange(mask.shape[1])).argmax(1)
        return values[torch.arange(len(prompts)), last].unflatten(-1, (len(layers), -1))

    return run


CONTENDERS = {
    "baseline": baseline,
    "transformer-lens": transformer_lens,
    "nnsight": nnsight,
    "lmprobe": lmprobe,
}


def timed(run: Batch, prompts: list[str], size: int) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    found = torch.cat([run(prompts[first : first + size]) for first in range(0, len(prompts), size)])
    return time.perf_counter() - start, found.numpy()


@torch.no_grad()
def main(contender: str, model: str, source: str, target: str) -> None:
    run, results = CONTENDERS[contender](model), {}
    for name, prompts in json.loads(Path(source).read_text()).items():
        run(prompts[:4])
        middle = prompts[len(prompts) // 2 - 32 :][:64]
        size = min(BATCH_SIZES, key=lambda size: timed(run, middle, size)[0])
        seconds, found = min((timed(run, prompts, size) for _ in range(2)), key=lambda pair: pair[0])
        results |= {name: found, f"{name} seconds": np.array(seconds), f"{name} batch": np.array(size)}
    np.savez(target, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
