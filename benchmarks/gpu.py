"""Check the engine against plain transformers on a GPU, and time it: python benchmarks/gpu.py [--tiny]

The model has random weights and the shape of Llama-3.1-8B, and the prompts are random tokens in the shape of paper
2's. So nothing is downloaded, and neither DVC nor pydantic is needed. It exits with 1 if a check fails.
"""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, LlamaConfig

# So that it runs from a checkout that is not installed.
sys.path.append(str(Path(__file__).parents[1] / "src"))

from beliefscope.lm.engine.engine import Engine
from beliefscope.lm.engine.precision import Float32Arithmetic
from beliefscope.lm.engine.trie import Tokens, Trie
from beliefscope.lm.loading.devices import describe, find_device
from beliefscope.lm.model import start_engine
from beliefscope.lm.steering.intervene import intervene
from beliefscope.sites import Intervention, Scale, Site

LLAMA_8B = {
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
}
TINY = dict(zip(LLAMA_8B, (64, 96, 4, 4, 2, 512), strict=True)) | {"initializer_range": 0.1}
PAPER_2_PROMPTS, PREFIXES = 176_000, 28
GOAL_SECONDS, GOAL_SHARE = 120, 0.6  # on an H100
CHECKED, NEW_TOKENS, SETTINGS = 12, 6, 32


def prompts(count: int, vocabulary: int) -> list[list[int]]:
    """Each statement bare and under 28 prefixes. A statement is a topic's opening, a subject, and a predicate."""
    rng = np.random.default_rng(0)

    def phrases(number: int, shortest: int, longest: int) -> list[list[int]]:
        return [
            rng.integers(2, vocabulary, rng.integers(shortest, longest + 1)).tolist() for _ in range(number)
        ]

    statements = -(-count // (PREFIXES + 1))
    openings, subjects = phrases(6, 0, 3), phrases(statements // 2 + 1, 1, 3)
    texts = [
        openings[n // 2 % 6] + subjects[n // 2] + rest for n, rest in enumerate(phrases(statements, 4, 8))
    ]
    return [[1, *prefix, *text] for prefix in [[], *phrases(PREFIXES, 4, 11)] for text in texts][:count]


@torch.inference_mode()
def plain_pass(model: Any, tokens: Tokens, edit: Intervention | None = None) -> list[np.ndarray]:
    """One prompt through transformers, with ordinary hooks: residuals, heads, and centred log-probabilities."""
    seen: dict[str, list[Tensor]] = {"residual": [], "heads": []}

    def visit(kind: str, layer: int, x: Tensor) -> None:
        for site, change in edit.vectors.items() if edit else ():
            if (site.kind, site.layer) == (kind, layer):
                own = x[0, -1] if site.head is None else x[0, -1].view(-1, model.config.head_dim)[site.head]
                if isinstance(change, Scale):
                    u, centre = (
                        torch.tensor(v, device=x.device).float() for v in (change.direction, change.centre)
                    )
                    own += (change.factor - 1) * ((own - centre) * u).sum() * u / (u * u).sum()
                else:
                    own += torch.tensor(change, device=x.device).float()
        seen[kind].append(x[0, -1].float().cpu())

    with ExitStack() as stack:
        for n, layer in enumerate(model.model.layers):
            projection = layer.self_attn.o_proj
            stack.enter_context(
                projection.register_forward_pre_hook(lambda _, x, n=n: visit("heads", n, x[0]))
            )
            stack.enter_context(layer.register_forward_hook(lambda _, __, x, n=n: visit("residual", n, x)))
        logits = model(torch.tensor([tokens], device=model.device)).logits[0, -1].float().cpu()
    return [*(torch.stack(values).numpy() for values in seen.values()), (logits - logits.mean()).numpy()]


def checks(engine: Engine, sequences: Sequence[Tokens]) -> bool:
    """In 16 bits no two passes agree exactly. So ours must be about as near float32 as plain transformers is."""
    model, layers = engine.anatomy.model, range(len(engine.anatomy.layers))
    picked = np.linspace(0, len(sequences) - 1, CHECKED).astype(int)
    few = [sequences[row] for row in picked]
    found = {
        kind: np.zeros((len(sequences), len(layers), model.config.hidden_size))
        for kind in ("residual", "heads")
    }
    for part in engine.capture(sequences, engine.anatomy.places()):
        for (kind, layer), values in part.activations.items():
            found[kind][part.rows, layer] = values.reshape(len(values), -1)
    middle, size = len(layers) // 2, model.config.head_dim
    x, head = found["residual"][:, middle], found["heads"][:, 1, :size]
    edit = Intervention({Site(middle): x[0] - x[-1], Site(1, 0): Scale(head[0] - head[-1], 4, head.mean(0))})
    steered = np.log(
        engine.steer(few, range(model.config.vocab_size), [edit]).after[0].astype(float) + 1e-300
    )
    with torch.inference_mode(), intervene(model, edit):
        own = np.stack(
            [model(torch.tensor([s], device=model.device)).logits[0, -1].float().cpu() for s in few]
        )

    def reference() -> list[np.ndarray]:
        residuals, heads, _ = map(np.stack, zip(*(plain_pass(model, s) for s in few), strict=True))
        logits = np.stack([plain_pass(model, s, edit)[2] for s in few])
        return [residuals, heads, logits, logits]

    plain = reference()
    with Float32Arithmetic():
        exact = reference()
    ours = {"Residuals": found["residual"][picked], "Heads": found["heads"][picked]}
    ours |= {name: v - v.mean(1, keepdims=True) for name, v in (("Steering", steered), ("intervene", own))}
    passed = True
    for (name, values), theirs, right in zip(ours.items(), plain, exact, strict=True):
        error, rounding = (np.linalg.norm(v - right) / np.linalg.norm(right) for v in (values, theirs))
        passed &= report(
            name, error <= max(1e-4, 2 * rounding), f"error {error:.1e}; transformers' {rounding:.1e}"
        )
    return passed & check_generation(engine, few, 4 * np.abs(plain[2] - exact[2]).max() + 1e-4)


def check_generation(engine: Engine, sequences: Sequence[Tokens], slack: float) -> bool:
    """Each of our tokens must be the one that transformers ranks first, but for ties within rounding."""
    shortfalls = []
    for rows, continued in engine.continue_greedily(sequences, NEW_TOKENS):
        for row, tokens in zip(rows, continued.tolist(), strict=True):
            for length, token in enumerate(tokens):
                logits = plain_pass(engine.anatomy.model, [*sequences[row], *tokens[:length]])[2]
                shortfalls.append(logits.max() - logits[token])
    detail = f"{shortfalls.count(0)} of {len(shortfalls)} tokens are the same"
    return report("Generation", max(shortfalls) <= slack, detail)


def report(name: str, passed: bool, detail: str) -> bool:
    print(f"{name:<11} {'passes' if passed else 'FAILS'}: {detail}", flush=True)
    return bool(passed)


def seconds(work: Callable[[], object], device: torch.device) -> float:
    wait = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    wait()
    start = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - start


@torch.inference_mode()
def padded_loop(
    model: Any, sequences: Sequence[Tokens], batch: int, edit: Intervention | None = None
) -> None:
    """Sorted by length. Without an edit it copies each layer's last token to the host, and skips the output head."""
    ordered = sorted(sequences, key=len)
    for start in range(0, len(ordered), batch):
        rows = [torch.tensor(tokens) for tokens in ordered[start : start + batch]]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_side="left").to(model.device)
        if edit:
            with intervene(model, edit):
                model(ids, attention_mask=ids > 0, use_cache=False, logits_to_keep=1).logits[:, -1, :2].cpu()
        else:
            states = model.model(ids, attention_mask=ids > 0, use_cache=False, output_hidden_states=True)
            torch.stack([hidden[:, -1] for hidden in states.hidden_states], 1).cpu()


@torch.inference_mode()
def matrix_rate(model: Any, rows: int) -> float:
    """Floating-point operations a second, on the model's own largest weight."""
    weight = model.model.layers[0].mlp.up_proj.weight
    x = torch.randn(rows, weight.shape[1], dtype=weight.dtype, device=weight.device)
    best = min(seconds(lambda: [(x @ weight.T).shape for _ in range(50)], weight.device) for _ in range(3))
    return 50 * 2 * rows * weight.numel() / best


def timings(engine: Engine, sequences: Sequence[Tokens], batches: Sequence[int]) -> None:
    model, device = engine.anatomy.model, engine.anatomy.device
    residuals = [place for place in engine.anatomy.places() if place[0] == "residual"]
    ours = seconds(lambda: sum(1 for _ in engine.capture(sequences, residuals)), device)
    sample = sequences[:: max(1, len(sequences) // (4 * max(batches)))]
    padded_loop(model, sample[:8], 8)
    loop = min(seconds(lambda batch=batch: padded_loop(model, sample, batch), device) for batch in batches)
    weights = sum(p.numel() for p in model.model.layers.parameters() if p.ndim == 2)
    rate, peak = 2 * weights * len(Trie.of(sequences).token) / ours, matrix_rate(model, 16 * max(batches))
    speedup = loop / len(sample) * len(sequences) / ours
    print(
        f"Capture of {len(sequences):,} prompts: {ours:.1f} s, {speedup:.1f} times as fast as a tuned padded loop"
    )
    print(
        f"  {PAPER_2_PROMPTS:,} at that rate: {ours * PAPER_2_PROMPTS / len(sequences):.0f} s (goal: {GOAL_SECONDS})"
    )
    print(f"  {rate / peak:.0%} of the matrix rate of {peak / 1e12:.3g} TFLOP/s (goal: {GOAL_SHARE:.0%})")

    few, vector = sample[: max(batches)], np.ones(model.config.hidden_size)
    edits = [Intervention({Site(len(residuals) // 2): vector * n / SETTINGS}) for n in range(SETTINGS)]
    ours = seconds(lambda: engine.steer(few, [0, 1], edits), device)
    loop = seconds(lambda: [padded_loop(model, few, len(few), edit) for edit in edits], device)
    print(
        f"Steering, {SETTINGS} settings: {ours:.2f} s, {loop / ours:.1f} times as fast as a padded pass per setting"
    )

    ours = seconds(lambda: list(engine.continue_greedily(few, NEW_TOKENS)), device)
    ids = torch.nn.utils.rnn.pad_sequence(
        [*map(torch.tensor, few)], batch_first=True, padding_side="left"
    ).to(device)
    options = {
        "min_new_tokens": NEW_TOKENS,
        "max_new_tokens": NEW_TOKENS,
        "do_sample": False,
        "pad_token_id": 0,
    }
    loop = seconds(lambda: model.generate(ids, attention_mask=(ids > 0).long(), **options), device)
    print(
        f"Generation, {NEW_TOKENS} tokens: {ours:.2f} s, {loop / ours:.1f} times as fast as a padded `generate`"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="a model and a workload that any CPU can run")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--dtype", default="bfloat16", choices=["float32", "bfloat16", "float16"])
    parser.add_argument("--prompts", type=int, help=f"how many to time (default: {PAPER_2_PROMPTS:,})")
    parser.add_argument("--pack-size", type=int, help="tokens a forward pass (default: the engine's own)")
    parser.add_argument("--audit", choices=["paper1", "paper2"], help="time a whole audit instead")
    args = parser.parse_args()
    device = find_device(args.device)
    if device.type == "cpu" and not args.tiny:
        parser.error("There is no GPU here. On a CPU, use --tiny.")
    config = LlamaConfig(**(TINY if args.tiny else LLAMA_8B))
    if args.audit:
        config.vocab_size = LLAMA_8B["vocab_size"]  # room for a real tokenizer
    torch.manual_seed(0)
    with device:
        model = AutoModelForCausalLM.from_config(config, dtype=getattr(torch, args.dtype)).eval()
    if args.audit:
        from gpu_audit import timed_audit  # which needs all of the package's dependencies

        timed_audit(model, args.audit, is_tiny=args.tiny)
        return 0
    engine = start_engine(model, args.pack_size)
    print(f"{describe(device)}, {args.dtype}, torch {torch.__version__}, {model.num_parameters():,} weights")
    passed = report("Self-check", engine.packed, "packed" if engine.packed else "padded")
    passed &= checks(engine, prompts(300, config.vocab_size))
    count = args.prompts or (600 if args.tiny else PAPER_2_PROMPTS)
    timings(engine, prompts(count, config.vocab_size), (16, 32) if args.tiny else (128, 256, 512))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
