"""What `beliefscope plan` says of the papers' profiles, without access to their models: writes papers.csv.

Each model's place is taken by a folder with its shape and SmolLM2's tokenizer. So prompts and disk are those of
the real model, and tokens are near them.
"""

import contextlib
import tempfile
from pathlib import Path

import pandas as pd
from transformers import AutoConfig, AutoTokenizer

from beliefscope.cli.main import main
from beliefscope.params.file import load_params
from beliefscope.params.models import ModelOptions
from beliefscope.pipeline.planning import COLUMNS, current_samples, plans
from beliefscope.workspace.layout import Workspace

# By the start of a model's name: layers, d_model, heads and d_head.
SHAPES = {
    "openai-community/gpt2-large": (36, 1280, 20, 64),
    "EleutherAI/gpt-j-6b": (28, 4096, 16, 256),
    "EleutherAI/pythia-6.9b": (32, 4096, 32, 128),
    "01-ai/Yi-6B": (32, 4096, 32, 128),
    "meta-llama/Llama-3.1-8B": (32, 4096, 32, 128),
    "google/gemma-2-9b": (42, 3584, 16, 256),
    "mistralai/Mistral-7B": (32, 4096, 32, 128),
}


def stand_in(model: str) -> ModelOptions:
    shape = next(shape for start, shape in SHAPES.items() if model.startswith(start))
    keys = ("num_hidden_layers", "hidden_size", "num_attention_heads", "head_dim")
    folder = f"stand-ins/{model}"
    config = AutoConfig.for_model("llama", name=model, **dict(zip(keys, shape, strict=True)))
    config.save_pretrained(folder)
    AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-360M-Instruct").save_pretrained(folder)
    return ModelOptions(source=folder, chat_template=model.endswith(("-Chat", "-Instruct", "-it")))


def planned(profile: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("dvc.yaml").touch()
        main(["profile", profile])
        params = load_params()
        params = params.model_copy(update={"model_options": {m: stand_in(m) for m in params.models}})
        found = plans(Workspace(), params, current_samples(Workspace(), params)[0])
        return pd.DataFrame(
            {"profile": profile, "model": run.name, **table[COLUMNS].sum()} for run, table in found
        )


if __name__ == "__main__":
    pd.concat(map(planned, ("paper1", "paper2"))).to_csv(Path(__file__).with_suffix(".csv"), index=False)
