"""How many rows a second the host can tokenise, pack and store, if the forward pass costs nothing.

    python benchmarks/host.py [--per-domain 200] [--beside SRC]

It runs the real `extract` stage on both papers' prompts, with a stand-in in the shape of Llama-3.1-8B whose layers
pass their input on. `--beside` runs the same with the package in another source folder, such as an older checkout's.
On a GPU, the card would do some of what is counted here: rounding the activations, and checking them.
"""

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from ruamel.yaml import YAML
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
from transformers.models.llama import modeling_llama

TOKENIZER, MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct", "stand-in"
WIDTH, LAYERS, HEADS = 4096, 32, 32


class FreeProjection(torch.nn.Linear):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x


class FreeLayer(torch.nn.Module):
    def __init__(self, *_: Any) -> None:
        super().__init__()
        self.self_attn = torch.nn.ModuleDict({"o_proj": FreeProjection(WIDTH, 1, bias=False)})

    def forward(self, hidden: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        return self.self_attn["o_proj"](hidden)


def save_model(folder: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": HEADS}
    config = LlamaConfig(**sizes, vocab_size=len(tokenizer), tie_word_embeddings=True)
    LlamaForCausalLM(config).to(torch.bfloat16).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def timed_extract() -> None:
    """In a workspace. The clocks start once the libraries are imported."""
    import beliefscope as bs

    bs.LanguageModel  # noqa: B018
    sys.argv = ["extract", MODEL]
    cpu, wall = time.process_time(), time.perf_counter()
    runpy.run_path("stages/extract.py")
    cpu, wall, rows, size = time.process_time() - cpu, time.perf_counter() - wall, 0, 0
    for shard in {
        path.name: path for path in Path("activations").rglob("extract/*/*.h5") if path.stem != "index"
    }.values():
        with h5py.File(shard) as file:
            rows, size = rows + len(file["keys"]), size + shard.stat().st_size
    print(rows, size, cpu, wall)


def measure(profile: str, per_domain: int, model: Path, source: Path) -> np.ndarray:
    """The rows, their bytes, the CPU-seconds and the seconds."""
    with tempfile.TemporaryDirectory() as folder:

        def run(*command: str) -> str:
            env = os.environ | {"PYTHONPATH": str(source.resolve()), "GOMP_SPINCOUNT": "3000"}
            done = subprocess.run(
                [sys.executable, *command], cwd=folder, env=env, capture_output=True, text=True
            )
            if done.returncode:
                sys.exit(done.stderr[-3000:])
            return done.stdout

        for arguments in (["init", "."], ["profile", profile]):
            run("-c", f"from beliefscope.cli.main import main; raise SystemExit(main({arguments}))")
        params = YAML().load(path := Path(folder, "params.yaml"))
        params.update(models=[MODEL], model_options={MODEL: {"source": str(model), "dtype": "bfloat16"}})
        for section in params.values():
            if isinstance(section, dict) and isinstance(section.get("enabled"), list):
                section["enabled"] = True
        params["augment"]["per_domain"] = per_domain
        params["certainty"]["baselines"] = []
        for name in ("robustness", "export", "answers"):  # which are in neither paper
            params[name]["enabled"] = False
        YAML().dump(params, path)
        for stage in ("augment", "questions", "conversations", "sample", "identify"):
            script = f"stages/{stage}.py"
            if not Path(folder, "dvc.yaml").read_text().count(f"\n  {stage}:"):
                continue  # an older checkout lacks it
            run(*([script, MODEL] if Path(folder, script).exists() else ["stages/experiment.py", stage]))
        return np.array(run(str(Path(__file__).resolve()), "--in-workspace").split(), dtype=float)


def rate_of(profile: str, per_domain: int, model: Path, source: Path) -> float:
    """Rows a CPU-second. A small run is subtracted, which takes out loading and checking the model."""
    rows, size, cpu, wall = measure(profile, per_domain, model, source) - measure(profile, 12, model, source)
    print(
        f"{profile}, {source}: {rows:,.0f} rows of {size / rows / 1e6:.2f} MB; {rows / cpu:,.0f} a CPU-second, "
        f"and {rows / wall:,.0f} a second",
        flush=True,
    )
    return rows / cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("profiles", nargs="*", default=["paper1", "paper2"])
    parser.add_argument("--per-domain", type=int, default=200)
    parser.add_argument("--beside", type=Path, metavar="SRC")
    parser.add_argument("--in-workspace", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    modeling_llama.LlamaDecoderLayer = FreeLayer
    if args.in_workspace:
        return timed_extract()
    with tempfile.TemporaryDirectory() as model:
        save_model(Path(model))
        for profile in args.profiles:
            rate = rate_of(profile, args.per_domain, Path(model), Path(__file__).parents[1] / "src")
            if args.beside:
                print(
                    f"The ratio is {rate / rate_of(profile, args.per_domain, Path(model), args.beside):.1f}."
                )


if __name__ == "__main__":
    main()
