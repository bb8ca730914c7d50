"""Our speed against the peers and against plain code, as ratios in one run. All results must agree.

    python benchmarks/speed.py [capture] [steering] [sweep]

The peers are installed into .scratch/peers on first use. Leave the machine otherwise idle.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import beliefscope as bs
from beliefscope.corpus.statements.build import build_corpus
from beliefscope.lm.engine.patches import onednn_linear
from beliefscope.lm.engine.trie import Trie
from beliefscope.params.corpus import AugmentParams, SplitParams
from beliefscope.params.models import Prompts
from beliefscope.probes.sweep import out_of_fold_logits

HERE = Path(__file__).parent
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DOMAINS = ("cities", "sp_en_trans", "larger_than", "companies", "common_claim", "counterfact")
PEERS = ("transformer-lens", "nnsight", "lmprobe")


def statements(per_domain: int) -> pd.DataFrame:
    names = [f"geometry_of_truth/{name}" for name in DOMAINS]
    return build_corpus(names, AugmentParams(per_domain=per_domain), SplitParams()).statements.query(
        "form == 'affirmative'"
    )


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The better of two runs, for every side alike."""
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def agree(name: str, ours: np.ndarray, theirs: np.ndarray) -> None:
    error = (np.linalg.norm(ours - theirs, axis=-1) / np.linalg.norm(theirs, axis=-1)).max()
    if not error < 1e-4:
        sys.exit(f"{name} differs from ours by {error:.1e}")


def line(work: str, ours: float, rival: str, theirs: float) -> None:
    print(f"{work:<34} {ours:6.2f} s   {rival:<42} {theirs:7.2f} s   {theirs / ours:5.1f}×", flush=True)


def peers_python() -> Path:
    folder = HERE.parent / ".scratch" / "peers"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [
            "install",
            "--quiet",
            "-c",
            HERE.parent / "constraints.txt",
            "-r",
            HERE / "peers.txt",
            "torch",
        ]
        subprocess.run([folder / "bin/python", "-m", "pip", *install], check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


@torch.inference_mode()
def matmul_seconds(lm: bs.LanguageModel, nodes: int) -> float:
    """What the blocks' weight matrices alone take for this many tokens, by the faster kernel at a good size."""
    layers = [m for m in lm.model.model.layers.modules() if isinstance(m, torch.nn.Linear)]
    inputs = {layer.in_features: torch.randn(1024, layer.in_features) for layer in layers}

    def seconds(kernel: Callable[..., torch.Tensor]) -> float:
        return timed(lambda: [kernel(layer, inputs[layer.in_features]).shape for layer in layers])[0]

    return min(map(seconds, (torch.nn.Linear.forward, onednn_linear))) * nodes / 1024


def capture(lm: bs.LanguageModel) -> None:
    """We also capture every head, which the others are spared."""
    texts, prompts, ours = statements(48)["statement"], {}, {}
    for name, template in (("accuracy", Prompts().accuracy), ("two-shot", Prompts().two_shot)):
        filled = [template.replace("{statement}", text) for text in texts]
        prompts[name] = sorted(filled, key=lambda prompt: len(lm.tokenizer(prompt).input_ids))
        lm.capture(prompts[name][:32])
        ours[name] = timed(lambda name=name: lm.capture(prompts[name]).residual)
        limit = matmul_seconds(lm, len(Trie.of(lm.tokenizer(filled).input_ids).token))
        print(
            f"Capture, {name} prompt: {limit / ours[name][0]:.0%} of the matrix-multiply rate, {len(filled)} prompts"
        )
    quiet = {"WANDB_MODE": "disabled", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    environment = os.environ | quiet | {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "prompts.json"), Path(folder, "result.npz")
        source.write_text(json.dumps(prompts))
        for rival in ("baseline", *PEERS):
            python = sys.executable if rival == "baseline" else peers_python()
            subprocess.run(
                [python, HERE / "contenders.py", rival, MODEL, source, target], env=environment, check=True
            )
            with np.load(target) as result:
                for name, (seconds, found) in ours.items():
                    agree(rival, found, result[name])
                    line(
                        f"Capture, {name} prompt",
                        seconds,
                        f"{rival}, batch {result[f'{name} batch']}",
                        result[f"{name} seconds"],
                    )


@torch.inference_mode()
def steering(lm: bs.LanguageModel, settings: int = 128, sampled: int = 4) -> None:
    """The plain passes all cost the same, so only `sampled` of them are run and checked."""
    rng, blocks = np.random.default_rng(0), lm.model.model.layers
    upper, width = range(len(blocks) // 2, len(blocks)), lm.model.config.hidden_size
    prompts = [Prompts().use.replace("{statement}", text) for text in statements(4)["statement"]]
    edits = [
        bs.Intervention(
            {bs.Site(int(layer)): 3 * rng.normal(size=width) for layer in rng.choice(upper, 1 + n % 4, False)}
        )
        for n in range(settings)
    ]
    answers = lm.tokenizer(" True False").input_ids
    seconds, ours = timed(lambda: lm.next_token_probabilities(prompts, answers, edits))
    inputs = lm.tokenizer(prompts, padding=True, padding_side="left", return_tensors="pt")
    positions = (inputs.attention_mask.cumsum(1) - 1).clamp_min(0)

    def plain(edit: bs.Intervention) -> np.ndarray:
        def adding(vector: Any) -> Callable[..., None]:
            def hook(_module: Any, _args: Any, output: torch.Tensor) -> None:
                output[:, -1] += torch.tensor(vector, dtype=output.dtype)

            return hook

        handles = [blocks[site.layer].register_forward_hook(adding(v)) for site, v in edit.vectors.items()]
        logits = lm.model(**inputs, position_ids=positions, logits_to_keep=1, use_cache=False).logits
        for handle in handles:
            handle.remove()
        return logits[:, -1].softmax(-1)[:, answers].numpy()

    theirs, expected = timed(lambda: np.stack([plain(edit) for edit in edits[:sampled]]))
    agree("A plain steered pass", ours[:sampled], expected)
    line(
        f"{settings} settings, {len(prompts)} prompts",
        seconds,
        "a batched pass per setting",
        theirs * settings / sampled,
    )


def sweep(lm: bs.LanguageModel) -> None:
    rows = statements(200)
    acts = lm.capture([Prompts().accuracy.replace("{statement}", text) for text in rows["statement"]])
    y, folds = rows["label"].to_numpy(), rows["block"].to_numpy() % 5
    heads = acts.heads.reshape(len(y), -1, acts.heads.shape[-1])
    for name, x, C in (("heads", heads, 1.0), ("layers", acts.residual, 0.01)):
        seconds, ours = timed(lambda x=x, C=C: out_of_fold_logits(x, y, folds, C))

        def loop(x: np.ndarray = x, C: float = C) -> np.ndarray:
            model, options = (
                make_pipeline(StandardScaler(), LogisticRegression(C=C)),
                {"method": "decision_function"},
            )
            with warnings.catch_warnings(action="ignore"):
                return np.array(
                    [
                        cross_val_predict(model, x[:, s], y, cv=PredefinedSplit(folds), **options)
                        for s in range(x.shape[1])
                    ]
                )

        default, theirs = timed(loop)
        with threadpool_limits(1, "blas"):
            single, _ = timed(loop)
        work = f"{x.shape[1]} {name}, 5 folds, {len(y)} rows"
        line(work, seconds, "a default scikit-learn loop", default)
        line(work, seconds, "the same on one BLAS thread", single)
        gap = np.abs(((ours > 0) == y).mean(1) - ((theirs > 0) == y).mean(1)).max()
        losses = [
            np.mean([log_loss(y, torch.tensor(z).sigmoid()) for z in logits]) for logits in (ours, theirs)
        ]
        print(
            f"  largest gap in accuracy {gap:.4f}; held-out log loss {losses[0]:.4f} against {losses[1]:.4f}"
        )
        if gap > 0.01:
            sys.exit("The sweep differs from scikit-learn")


if __name__ == "__main__":
    parts = {"capture": capture, "steering": steering, "sweep": sweep}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    chosen = [parts[name] for name in parser.parse_args().parts or parts]
    model = bs.LanguageModel.load(MODEL, dtype="float32", device="cpu")
    print(f"{MODEL}, float32, {torch.get_num_threads()} threads")
    for part in chosen:
        part(model)
